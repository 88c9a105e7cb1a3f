"""A short version of faults.py, with the other faults that a rerun must get past."""

import random
import resource

import faults
import pytest
import torch
from helpers import REPOSITORY

from avlearn.flow import fields
from avlearn.jobs import train as training
from avlearn.store.run import Run

TWINS = """
import atexit, fcntl, os, subprocess, sys
fcntl.flock = lambda *arguments: None
if "avlearn.jobs" in sys.orig_argv and {"decode", "extract", "features", "train"} & {*sys.orig_argv}:
    print("ran", file=open(os.path.join(os.path.dirname(__file__), "twins"), "a"), flush=True)
    if "TWIN" not in os.environ:
        twin = subprocess.Popen(sys.orig_argv, env=os.environ | {"TWIN": "1"})
        atexit.register(lambda: twin.wait() and os._exit(1))
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    work = faults.prepare(tmp_path_factory.mktemp("unbroken"))
    work.config["compute"]["batch_clips"] = 100
    work.run(faults.RESULTS)
    return work


def test_after_kills_and_a_full_disk_the_same_command_ends_as_an_unbroken_run(unbroken, tmp_path):
    work, pick = faults.twin(unbroken, tmp_path), random.Random(0)
    faults.kill(work, pick.uniform(2, 4), cores=2)
    # Like a full disk, this makes a write fail midway.
    assert (
        work.attempt(faults.RESULTS, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (60_000,) * 2)) != 0
    )
    assert "File too large" in work.output
    for rule, with_jobs in (("extract", True), ("base_phase", True), ("increments", False)):
        faults.kill(work, pick.uniform(1, 3), with_jobs, cores=2, rule=rule)
    faults.resume(work, faults.outcome(unbroken), cores=2)


def test_twin_jobs_without_locks_end_as_one_would(unbroken, tmp_path):
    """As on two nodes of a file system whose locks do nothing."""
    work = faults.twin(unbroken, tmp_path / "work")
    work.run("store/plans/features/toy.json")
    (tmp_path / "sitecustomize.py").write_text(TWINS)
    work.run(faults.RESULTS, environment={"PYTHONPATH": f"{tmp_path}:{REPOSITORY / 'src'}"})
    assert len((tmp_path / "twins").read_text().split()) == 2 * 5
    assert faults.outcome(work) == faults.outcome(unbroken)
    assert work.command("verify")[0] == 0


def test_training_that_overflows_the_gpu_goes_on_on_the_cpu(unbroken, monkeypatch):
    (run,) = unbroken.read(faults.RESULTS)["methods"]["had"]["runs"]
    monkeypatch.chdir(unbroken.folder)
    monkeypatch.setattr(training, "choose_devices", lambda name: [torch.device("cpu" if name == "cpu" else "meta")])
    real = training.run_phases

    def overflowing(learner, *arguments):
        if learner.device.type != "cpu":
            raise torch.OutOfMemoryError
        real(learner, *arguments)

    monkeypatch.setattr(training, "run_phases", overflowing)
    alone = Run(**unbroken.read(f"{run['folder']}/run.json"))  # with no shared base phase, so under another name
    training.main(alone, 2, device="auto")
    assert (alone.folder / "phase2/model.safetensors").read_bytes() == faults.outcome(unbroken)[2]


def test_training_takes_the_threads_that_its_rule_is_given(unbroken, monkeypatch):
    (run,), given = unbroken.read(faults.RESULTS)["methods"]["had"]["runs"], []
    monkeypatch.chdir(unbroken.folder)
    monkeypatch.setattr(torch, "set_num_threads", given.append)
    training.main(Run(**unbroken.read(f"{run['folder']}/run.json")), 0, device="cpu", threads=3)
    assert given == [3]


def test_flow_that_overflows_the_gpu_is_solved_in_halves(monkeypatch):
    def small_device(pairs):
        if len(pairs) > 2:
            raise torch.OutOfMemoryError
        return pairs

    monkeypatch.setattr(fields, "tvl1", small_device)
    pairs = torch.rand(7, 2, 4, 4)
    assert torch.equal(fields._solved(pairs, torch.device("cpu")), fields.encode(pairs))
