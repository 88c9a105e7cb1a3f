"""Run each step of benchmarks/gpu.sh within its share of the time, go on past a failure, and end in one table."""

import argparse
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tabulate import tabulate

FLOW_REFERENCE = Path("build/gpu/flow.npz")


class Step(NamedTuple):
    name: str
    share: float  # of the time; what a step leaves goes to the later ones
    arguments: str  # of Python
    figures: str  # matches the lines of its output that go into the table


def steps(on_gpu: bool, videos: str) -> list[Step]:
    reference = f"--reference {FLOW_REFERENCE}" if FLOW_REFERENCE.exists() else ""
    smaller, few = ("", "") if on_gpu else ("--clips 8 --had-epochs 1", "--clips 10")
    return [
        Step("GPU tests", 4, "-m pytest -q -p no:cacheprovider tests/test_gpu.py", r"^\d+ (passed|failed|skipped).*"),
        Step("Workflow", 4, "benchmarks/whole_workflow.py", r"^(Videos|Then|extracting on).*"),
        Step("Videos to the store", 3, f"benchmarks/videos_to_store.py {few} {videos}", r"^(.* a second|Stages.*)"),
        Step("Feeding", 1, f"benchmarks/feeding.py --rounds 1 {videos}", r".*(a clip|a second).*"),
        Step(
            "Extraction", 4, f"benchmarks/extraction.py --rounds 1 --decoder opencv {videos}", r".*(s a clip|ran in).*"
        ),
        Step("TV-L1", 3, f"benchmarks/flow.py --rounds 1 {reference}", r".*pairs.*"),
        Step("Training", 4, "benchmarks/training.py --rounds 1 had methods", r"^(HAD|Table II).*"),
        Step("AVK-100's phases", 2, f"benchmarks/ridge_speed.py {smaller}", r"^(ridge|had) .*? MB"),
    ]


def run(step: Step, seconds: float, log: Path) -> list[str]:
    started = time.monotonic()
    with log.open("w") as output:
        command = [sys.executable, "-u", "-X", "faulthandler", *shlex.split(step.arguments)]
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, start_new_session=True)
        try:
            outcome = f"failed ({status})" if (status := process.wait(seconds)) else "done"
        except subprocess.TimeoutExpired:
            outcome = "out of time"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # and whatever it started, which would disturb the next step
            process.wait()
    lines = log.read_text(errors="replace").strip().splitlines()
    shown = [match[0] for line in lines if (match := re.search(step.figures, line))] + lines[-1:] * (outcome != "done")
    figures = "\n".join(" ".join(line.split())[:150] for line in dict.fromkeys(shown))
    return [step.name, outcome, f"{time.monotonic() - started:.0f}", figures]


def run_all(todo: list[Step], seconds: float, logs: Path) -> list[list[str]]:
    logs.mkdir(parents=True, exist_ok=True)
    deadline, rows = time.monotonic() + seconds, []
    for number, step in enumerate(todo):
        allowed = (deadline - time.monotonic()) * step.share / sum(later.share for later in todo[number:])
        print(f"{step.name}, for up to {allowed:.0f} s", flush=True)
        rows.append(run(step, allowed, logs / (re.sub(r"\W+", "_", step.name.lower()) + ".log")))
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", help="10 s MP4 clips with sound; generated if none are given")
    parser.add_argument("--rehearse", action="store_true", help="run on the CPU, at smaller sizes")
    parser.add_argument("--minutes", type=float, default=9, help="for all steps together")
    parser.add_argument("--logs", type=Path, default=Path("logs/gpu"), help="takes each step's whole output")
    parser.add_argument("--only", metavar="PATTERN", default="", help="run the steps whose names match")
    arguments = parser.parse_args()
    if arguments.rehearse:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    import torch

    from avlearn import UserError
    from avlearn.devices import choose_devices, describe

    try:
        devices = describe(choose_devices("cpu" if arguments.rehearse else "cuda"))
    except UserError as error:
        parser.exit(2, f"{error}\nWith --rehearse, the steps run on the CPU.\n")
    every = steps(not arguments.rehearse, shlex.join(arguments.videos))
    todo = [step for step in every if re.search(arguments.only, step.name, re.IGNORECASE)]
    rows = run_all(todo, 60 * arguments.minutes, arguments.logs)
    print(f"\nOn {devices}, with {os.cpu_count()} cores and torch {torch.__version__}. Logs are in {arguments.logs}.")
    print(tabulate(rows, ["Step", "Outcome", "Seconds", "Figures"], "grid"))
    return int(any(outcome != "done" for _, outcome, *_ in rows))


if __name__ == "__main__":
    sys.exit(main())
