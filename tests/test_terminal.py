"""What a run prints. Most of these feed the display Snakemake's events; test_workflow.py has real runs."""

import logging
import os
import sys
from types import SimpleNamespace

import pytest
from snakemake.settings.types import OutputSettings
from snakemake_interface_logger_plugins.common import LogEvent

from avlearn import progress
from avlearn.errors import unknown
from avlearn.jobs.reporting import _ToDisplay
from snakemake_logger_plugin_avlearn import LogHandler, stages
from snakemake_logger_plugin_avlearn.screen import Screen


@pytest.fixture
def display(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(progress.DISPLAY, "")
    handler = LogHandler(OutputSettings(), None)
    (inbox := tmp_path / "inbox").mkdir()
    os.environ[progress.DISPLAY] = str(inbox)

    def send(event=None, text="", level=logging.INFO, **fields):
        handler.handle(logging.makeLogRecord({"msg": text, "levelno": level, "event": event, **fields}))

    def lines():
        handler.close()
        return capsys.readouterr().err.splitlines()

    send(LogEvent.WORKFLOW_STARTED)
    yield SimpleNamespace(send=send, lines=lines, inbox=inbox)
    handler.close()


def fail(display, job, log):
    display.send(LogEvent.JOB_INFO, jobid=job, rule_name="extract")
    display.send(LogEvent.ERROR, "a shell command", logging.ERROR, exception="RuleException")
    display.send(LogEvent.JOB_ERROR, level=logging.ERROR, jobid=job, rule_name="extract", rule_msg=None, log=[str(log)])


def test_many_alike_messages_are_cut_short_and_stay_text(display):
    display.send(LogEvent.RUN_INFO, stats={"extract": 2, "results": 1, "mine": 1, "all": 1, "total": 5})
    job = _ToDisplay(display.inbox, "extract")
    for text in ["on cpu", "on cpu", *(f"skipping \x1b[2J{number}" for number in range(50))]:
        job.send("message", text)
    display.send(LogEvent.JOB_FINISHED, job_id=1)
    assert display.lines() == [
        "This run will extract features, write the results and run mine.",
        "  on cpu",
        *(f"  skipping \\x1b[2J{number}" for number in range(3)),
        "  More lines like that are in logs/.",
    ]
    assert not display.inbox.exists()


def test_a_failure_is_said_at_once_and_again_at_the_end_if_other_jobs_went_on(display, tmp_path):
    (log := tmp_path / "log").write_text("DEBUG where it was raised\nERROR The disk is full.\n")
    display.send(LogEvent.RUN_INFO, stats={"extract": 1, "total": 1})
    fail(display, 1, log)
    display.send(LogEvent.JOB_INFO, jobid=2, rule_name="index")
    display.send(text="Exiting because a job execution failed.", level=logging.ERROR)
    message = ["avlearn: The disk is full.", f"(Its log is {log}.)"]
    assert display.lines()[1:] == ["Extract features", *message, "List the clips", *message]


def test_a_job_that_succeeds_when_it_is_tried_again_is_no_failure(display, tmp_path):
    display.send(LogEvent.RUN_INFO, stats={"extract": 1, "total": 1})
    fail(display, 1, tmp_path / "absent")
    display.send(LogEvent.JOB_FINISHED, job_id=1)
    display.send(LogEvent.JOB_INFO, jobid=2, rule_name="page")
    display.send(text="Done.", avlearn="result")
    assert display.lines()[-1] == "Write the report"


def test_snakemakes_own_errors_are_shown(display):
    display.send(LogEvent.ERROR, "No rule to produce x", logging.ERROR, exception="MissingRuleException")
    assert display.lines() == ["No rule to produce x"]


def test_a_run_that_is_interrupted_before_its_first_job_is_not_called_up_to_date(display):
    display.send(text="Building DAG of jobs...")
    assert display.lines() == []


def test_on_a_terminal_there_is_one_live_line(monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    screen = Screen(is_quiet=False)
    for done in range(3):
        screen.show_progress(done, 9, f"{done} clips")
    screen.end_progress()
    shown = capsys.readouterr().err
    assert ("\n" not in shown, "\rStep 3 of 9" in shown) == (True, True)


def test_the_number_of_steps_is_not_known_until_a_job_has_ended_after_the_plan():
    own, known = stages.Stages(), []
    own.expect({"index": 1, "plan": 1, "total": 3})
    for job, rule in enumerate(["index", "plan", "extract"]):
        own.start(job, rule)
        own.end(job)
        known.append(own.knows_total)
    assert known == [False, False, True]


def test_the_time_left_in_training_follows_from_the_runs_so_far(monkeypatch):
    clock, own = SimpleNamespace(monotonic=lambda: now), stages.Stages()
    monkeypatch.setattr(stages, "time", clock)
    now = 0
    own.start(0, "increments")
    now = 600
    own.end(0)
    own.done, own.total = 5, 12  # six runs and the results are left, on two cores
    for job in (1, 2):
        own.start(job, "increments")
    assert own.describe("") == "Train the methods, with about 30 minutes left"


def test_without_a_terminal_progress_is_a_few_plain_lines(monkeypatch):
    clock, said = [], []
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: len(clock)))
    monkeypatch.setattr(progress.log, "log", lambda level, *words: level > progress.TICK and said.append(words[2]))
    clock.extend(progress.progress(range(1000), "extracting", "clip"))  # a second a clip
    assert (len(said), said[0]) == (5, "33 of 1,000 clips, with about 16 minutes left")


def test_a_name_is_offered_only_when_it_is_close():
    assert str(unknown("label", "FIHGT", ["calm", "Fight"])).endswith("did you mean 'Fight'?")
    assert str(unknown("label", "banana", ["calm", "fight"])) == "unknown label 'banana'; choose from calm, fight"
    assert str(unknown("label", "banana", map(str, range(400)))) == "unknown label 'banana'"
