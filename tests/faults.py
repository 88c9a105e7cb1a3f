"""Kill runs at seeded random moments, and check that the same command then ends as an unbroken run does.

    python tests/faults.py [--kills 30] [--seed 0] [--workers 2]

The kills go round the rules, each at a random share of that rule's time. Every third kill hits Snakemake
alone, so that its jobs live on beside the next start's.
"""

import argparse
import contextlib
import os
import random
import re
import shutil
import signal
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import xarray
from helpers import TINY, Workdir, tiny_backbone

from avlearn import synthetic

RESULTS = "results/toy_2phase.json"
STARTED, ENDED = re.compile(r"local\w+ (\w+):"), re.compile(r"\(Rule: (\w+)\)")


def prepare(folder):
    work = Workdir(folder, methods=["had"], training=dict(TINY), keep_frames=True, compute={"batch_clips": 6})
    work.config |= {"features": {"image": tiny_backbone(folder)}, "datasets": {"toy": {"root": "videos"}}}
    for picture in synthetic.PICTURES[:4]:
        for number in range(3):
            synthetic.write_clip(folder / "videos" / picture / f"{number}.mp4", picture, "hum", seconds=0.3)
    return work


def twin(work, folder):
    for name in ("videos", "weights"):
        shutil.copytree(work.folder / name, folder / name)
    return Workdir(folder, **work.config)


def outcome(work):
    (run,) = work.read(RESULTS)["methods"]["had"]["runs"]
    weights = (work.folder / run["folder"] / "phase2/model.safetensors").read_bytes()
    return xarray.open_zarr(work.folder / "features/toy.zarr").tiny.values.tobytes(), run["accuracy_matrix"], weights


def finished_work(work):
    files = [
        *work.folder.glob("store/*/*/data.zarr/zarr.json"),
        *work.folder.glob("store/runs/*/*/*/*/phase*/phase.json"),
    ]
    return {file: file.stat().st_mtime_ns for file in files}


def rule_seconds(work):
    """Run the workflow, and time each rule from the start of its first job to the end of its last."""
    starts, seconds, ended = {}, {}, Counter()
    with work.start(RESULTS, cores=1) as process:
        while process.poll() is None:
            time.sleep(0.01)
            for rule in STARTED.findall(text := work.log()):
                starts.setdefault(rule, time.monotonic())
            for rule, count in (Counter(ENDED.findall(text)) - ended).items():
                seconds[rule], ended[rule] = time.monotonic() - starts[rule], ended[rule] + count
    assert process.returncode == 0
    return seconds


def kill(work, seconds, with_jobs=True, cores=1, rule=None):
    """Start the workflow, and kill it this long after it or `rule` starts. Gives the rules that were running."""
    with (work.folder / "killed.log").open("w") as log:
        process = work.start(RESULTS, cores=cores, stdout=log, start_new_session=True)
        while rule and process.poll() is None and rule not in STARTED.findall(work.log()):
            time.sleep(0.01)
        time.sleep(seconds)
        with contextlib.suppress(ProcessLookupError):
            (os.killpg if with_jobs else os.kill)(process.pid, signal.SIGKILL)
        process.wait()
    text = work.log()
    started, ended = (Counter(pattern.findall(text)) for pattern in (STARTED, ENDED))
    return list(started - ended) or ["(between jobs)"]


def resume(work, expected, cores=1):
    saved = finished_work(work)
    work.run(RESULTS, cores=cores)
    assert outcome(work) == expected, f"{work.folder} ends differently"
    assert saved.items() <= finished_work(work).items(), f"{work.folder} redid finished work"


def main(folder, kills, seed, workers):
    work = prepare(folder / "unbroken")
    work.run(RESULTS, cores=1)  # converts the network, which the timed run and the trials then find cached
    seconds, expected, pick = rule_seconds(twin(work, folder / "timed")), outcome(work), random.Random(seed)
    moments = [(rule, pick.random() * seconds[rule]) for rule in islice(cycle(seconds), kills)]

    def trial(k):
        (rule, delay), killed = moments[k], twin(work, folder / f"kill{k}")
        stages = kill(killed, delay, with_jobs=k % 3 != 2, rule=rule)
        resume(killed, expected)
        print(f"Killed {delay:.1f} s after {rule} began, in {', '.join(stages)}: resumed to the same end.", flush=True)
        return stages

    with ThreadPoolExecutor(workers) as pool:
        print(dict(Counter(stage for stages in pool.map(trial, range(kills)) for stage in stages)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=2, help="trials at once")
    scratch = Path(tempfile.mkdtemp(prefix="avlearn-faults-"))
    main(scratch, **vars(parser.parse_args()))
    shutil.rmtree(scratch)  # it stays if a trial fails
