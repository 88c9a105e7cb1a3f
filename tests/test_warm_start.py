"""Training jobs are forks of one process, and behave as if each had its own."""

import os
import signal
import sys
import time

import psutil
import pytest
from helpers import TINY, Workdir
from test_search import CLIPS, write_dataset

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only there are jobs forked")
METHOD = """
import os, random, time
from pathlib import Path
from avlearn.config.methods import Training
from avlearn.methods.neural import NeuralLearner

STEPS = []

class Counting(NeuralLearner[Training]):
    def loss(self, batch):
        STEPS.append(1)
        Path(f"process{self.seed}").write_text(f"{os.getpid()} {os.getppid()}")
        while Path("wait").exists():
            time.sleep(0.05)
        return {"plain": self.base_loss(batch), "steps": len(STEPS), "drawn": random.random()}
"""


def workdir(folder):
    folder.mkdir(exist_ok=True)
    (folder / "counting.py").write_text(METHOD)
    variants, datasets = {"mine": {"method": "counting.py:Counting"}}, {"toy": write_dataset(folder / "toy", CLIPS)}
    return Workdir(folder, methods=["mine"], variants=variants, datasets=datasets, seeds=[0, 1, 2], training=TINY)


def processes(work, seed):
    return [int(number) for number in (work.folder / f"process{seed}").read_text().split()]


def has_ended(pid):
    deadline = time.monotonic() + 20
    while psutil.pid_exists(pid) and time.monotonic() < deadline:
        if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
            return True
        time.sleep(0.05)
    return not psutil.pid_exists(pid)


def test_forks_share_a_server_that_ends_with_the_run_and_give_what_lone_jobs_give(tmp_path):
    warm, cold = workdir(tmp_path / "warm"), workdir(tmp_path / "cold")
    warm.run("results/toy_1phase.json")
    cold.config["seeds"] = [2]
    cold.run("results/toy_1phase.json", environment={"AVLEARN_WARM": ""})
    (server,) = {processes(warm, seed)[1] for seed in range(3)}
    assert has_ended(server)
    assert not list(warm.folder.glob(".snakemake/avlearn/*warm"))

    def last_phase(work):
        folder = work.read("results/toy_1phase.json")["methods"]["mine"]["runs"][-1]["folder"]
        return work.read(f"{folder}/phase1/phase.json")["curves"], (
            work.folder / folder / "phase1/model.safetensors"
        ).read_bytes()

    assert last_phase(warm) == last_phase(cold)


@pytest.mark.parametrize("killed", ["the job", "its fork"])
def test_killing_either_ends_both_and_the_run_goes_on_later(tmp_path, killed):
    work = workdir(tmp_path)
    work.config["seeds"] = [0]
    (tmp_path / "wait").touch()
    with work.start("results/toy_1phase.json") as workflow:
        while not ((tmp_path / "process0").exists() and processes(work, 0)):
            assert workflow.poll() is None
            time.sleep(0.1)
        fork = processes(work, 0)[0]
        job = [
            p.pid
            for p in psutil.Process(workflow.pid).children(True)
            if p.cmdline()[1:4] == ["-m", "avlearn.jobs", "train"]
        ]
        os.kill(fork if killed == "its fork" else job[0], signal.SIGKILL)
        assert b"ended without a message" in workflow.communicate()[0]
    assert has_ended(fork)
    (tmp_path / "wait").unlink()
    assert work.run("results/toy_1phase.json") == {"increments": 1, "results": 1}
