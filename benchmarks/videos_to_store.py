"""Time the workflow from videos to the feature store, as a whole and by stage, for the `paper` preset."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from generated import benchmark_videos
from seeded_checkpoints import write_checkpoints

import avlearn
from avlearn.store import paths


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path, help="MP4 files; generated if none are given")
    parser.add_argument("--clips", type=int, default=2000, help="fewer videos are copied to make as many")
    parser.add_argument("--cores", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: arguments.cores])
    videos = benchmark_videos([video.resolve() for video in arguments.videos], folder, arguments.clips)
    rows = [f"{video},class{n % 2},{'train' if n % 5 else 'test'}" for n, video in enumerate(videos)]
    (folder / "clips.csv").write_text("\n".join(["path,label,split", *rows]))
    config = {"features": write_checkpoints(folder), "datasets": {"timed": {"layout": "table", "root": "."}}}
    (folder / "config.yaml").write_text(json.dumps(config))

    store, started = paths.view("features", "timed"), time.time()
    workflow = [sys.executable, "-m", "snakemake", store, "-s", avlearn.snakefile(), "-d", folder]
    subprocess.run([*workflow, "--cores", str(arguments.cores)], check=True)
    whole = time.time() - started
    listed, planned = (
        (folder / f).stat().st_mtime - started for f in (paths.index("timed"), paths.plan("features", "timed"))
    )
    print(f"{len(videos)} clips on {arguments.cores} cores: {whole:.0f} s, {len(videos) / whole:.0f} clips a second")
    print(f"Stages: {listed:.0f} s to list, {planned - listed:.0f} s to plan, {whole - planned:.0f} s to extract")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
