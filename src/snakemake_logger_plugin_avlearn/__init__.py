"""What a run of avlearn's workflow prints. Snakemake finds this package by its name, and the profiles choose it.

Snakemake's own account of each job still goes to its log file.
"""

import logging
import os
import threading
import time
from pathlib import Path
from typing import Any

from snakemake.common import NOTHING_TO_BE_DONE_MSG
from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

from avlearn.dag.terminal import error_in
from avlearn.progress import DISPLAY
from snakemake_logger_plugin_avlearn.inbox import Inbox
from snakemake_logger_plugin_avlearn.screen import Screen
from snakemake_logger_plugin_avlearn.stages import Stages, intentions

LOOK_SECONDS, SILENT_SECONDS = 0.3, 8
# What Snakemake raises because a job has failed, and which adds nothing to that job's message.
AFTER_A_FAILURE = (None, "CalledProcessError", "RuleException", "SpawnedJobError", "WorkflowError")


class LogHandler(LogHandlerBase):
    writes_to_file, has_filter, has_formatter, needs_rulegraph = False, True, True, False

    @property
    def writes_to_stream(self) -> bool:
        """False leaves the terminal to Snakemake, for those who have asked for its detail."""
        options = ("dryrun", "verbose", "printshellcmds", "debug_dag", "show_failed_logs")
        return not any(getattr(self.common_settings, option) for option in options)

    def __post_init__(self) -> None:
        self._screen = Screen(is_quiet="all" in map(str, self.common_settings.quiet or ()))
        self._stages, self._inbox, self._ended = Stages(), Inbox(), threading.Event()
        self._has_started = self._has_work = False
        self._asides: list[str] = []  # what Snakemake says in passing, which is all that --unlock and the like say
        self._aside_at = time.monotonic()
        self._errors: list[tuple[str | None, str]] = []
        self._failures: dict[int, str] = {}
        if self.writes_to_stream:
            os.environ[DISPLAY] = "wanted"
        else:
            os.environ.pop(DISPLAY, None)
            self._ended.set()

    def emit(self, record: Any) -> None:
        if self._ended.is_set():
            return
        event, text = getattr(record, "event", None), record.getMessage()
        if kind := getattr(record, "avlearn", None):
            self._ours(kind, text)
        elif event == LogEvent.WORKFLOW_STARTED:
            self._has_started = True
            threading.Thread(target=self._watch, daemon=True).start()
        elif event == LogEvent.RUN_INFO:
            self._has_work = True
            self._stages.expect(record.stats)
            self._screen.say(intentions(record.stats))
        elif event == LogEvent.JOB_INFO:
            if label := self._stages.start(record.jobid, record.rule_name):
                self._screen.say(label)
        elif event == LogEvent.JOB_FINISHED:
            self._stages.end(record.job_id)
            self._failures.pop(record.job_id, None)
            self._look()
        elif event == LogEvent.PROGRESS:
            self._stages.done, self._stages.total = record.done, record.total
        elif event == LogEvent.JOB_ERROR:
            self._job_failed(record)
        elif record.levelno >= logging.ERROR:
            self._errors.append((getattr(record, "exception", None), text))
        elif record.levelno == logging.WARNING or text == NOTHING_TO_BE_DONE_MSG:
            self._screen.say(text)
        elif not event:
            self._asides.append(text)
            self._aside_at = time.monotonic()

    def _ours(self, kind: str, text: str) -> None:
        if kind == "error":
            self._errors.append(("UserError", text))
        elif kind == "result":
            self._stages.total, self._errors = 0, []  # those were of jobs that succeeded when they were tried again
            self._screen.show_result(text)
        else:
            self._screen.say(text)

    def _job_failed(self, record: Any) -> None:
        self._stages.end(record.jobid, has_succeeded=False)
        self._look()
        self._inbox.forget_progress()
        log = Path(record.log[0]) if record.log else None
        silent = f"The job {record.rule_name} ended without a message. {record.rule_msg or ''}"
        cause, place = (error_in(log) or silent, f"\n(Its log is {log.absolute()}.)") if log else (silent, "")
        self._failures[record.jobid] = f"avlearn: {cause.strip()}{place}"
        self._screen.complain(self._failures[record.jobid])

    def _watch(self) -> None:
        while not self._ended.wait(LOOK_SECONDS):
            with self.lock:
                self._look()

    def _look(self) -> None:
        if self._ended.is_set():
            return
        # Before the first job, something slow may be under way, such as the making of a conda environment.
        if self._asides and not self._has_work and time.monotonic() - self._aside_at > SILENT_SECONDS:
            self._screen.say(self._asides[-1])
            self._asides.clear()
        for message in self._inbox.new_messages():
            self._screen.say(message, indent=True)
        if (stages := self._stages).total:
            total = stages.total if stages.knows_total else None
            self._screen.show_progress(stages.done, total, stages.describe(self._inbox.progress))

    def close(self) -> None:
        with self.lock:
            if not self._ended.is_set():
                self._ended.set()
                self._screen.end_progress()
                self._inbox.remove()
                self._sum_up()
        super().close()

    def _sum_up(self) -> None:
        errors = [text for kind, text in self._errors if not (self._failures and kind in AFTER_A_FAILURE)]
        if not self._has_started and not errors:
            for text in self._asides:
                self._screen.say(text)
        self._screen.complain_last([*self._failures.values(), *errors])
