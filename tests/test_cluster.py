"""The demo on a real Slurm and in a conda environment. `make test-slurm` and `make test-conda` run these."""

import shutil
import subprocess
import threading
import time

import pytest
import yaml
from helpers import Workdir

from avlearn import demo

RESULTS = "results/demo_2phase.json"
SLURM = ["--workflow-profile", "slurm", "--slurm-status-command", "squeue", "--slurm-no-account"]


def demo_in(folder):
    demo.main(folder)
    return Workdir(folder, **yaml.safe_load((folder / "config.yaml").read_text()))


def accuracies(work):
    return {name: method["accuracy_matrix"] for name, method in work.read(RESULTS)["methods"].items()}


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    work = demo_in(tmp_path_factory.mktemp("local"))
    work.run(RESULTS)
    return accuracies(work)


def queue(*options):
    listed = subprocess.run(
        ["squeue", "-h", "-O", "JobID:|,Comment:|,tres-per-job:|,MinMemory:|,TimeLimit:", *options],
        capture_output=True,
        text=True,
    )
    return [line.split("|") for line in listed.stdout.splitlines()]


@pytest.mark.slurm
def test_slurm_gives_the_local_accuracies_though_a_job_is_cancelled(local, tmp_path):
    work, cancelled = demo_in(tmp_path), []

    def cancel_extraction():
        while not any("extracting on" in log.read_text() for log in tmp_path.glob("logs/extract/*.log")):
            time.sleep(0.5)
        time.sleep(5)
        cancelled.extend(job for job, comment, *_ in queue() if comment.startswith("rule_extract"))
        subprocess.run(["scancel", *cancelled], check=True)

    threading.Thread(target=cancel_extraction, daemon=True).start()
    # The weights are in the cache, and no job may need the network.
    work.run(RESULTS, *SLURM, "--seconds-between-status-checks", "2", cores=64, environment={"HF_HUB_OFFLINE": "1"})
    assert cancelled
    assert accuracies(work) == local
    jobs = sorted((int(job), comment.split("_wildcards")[0], *rest) for job, comment, *rest in queue("-t", "all"))
    assert {rule for _, rule, gpus, *_ in jobs if "gpu" in gpus} == {
        "rule_extract",
        "rule_base_phase",
        "rule_increments",
    }
    first, again = ((memory, limit) for _, rule, _, memory, limit in jobs if rule == "rule_extract")
    assert (int(again[0][:-1]), int(again[1].split(":")[0])) == (
        2 * int(first[0][:-1]),
        2 * int(first[1].split(":")[0]),
    )


@pytest.mark.conda
def test_a_conda_deployed_run_gives_the_local_accuracies(local, tmp_path):
    assert shutil.which("conda"), "conda must be on the PATH"
    work = demo_in(tmp_path)
    work.run(RESULTS, "--sdm", "conda")
    assert "Activating conda environment" in work.log()
    assert accuracies(work) == local
