"""Start `predict` many times under load, with threads switching as often as they can, and count the hangs."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import avlearn
from avlearn import synthetic

START = "import sys; sys.setswitchinterval(1e-6); from avlearn.cli import main; sys.exit(main())"


def main(folder: Path, starts: int) -> int:
    for picture, number in product(synthetic.PICTURES[:2], range(2)):
        synthetic.write_clip(folder / f"videos/{picture}/{number}.mp4", picture, "hum", seconds=1)
    os.environ |= {"AVLEARN_CACHE": str(folder), "AVLEARN_CACHE_GB": "0"}  # so that every start extracts
    avlearn.learn(folder / "videos", folder / "model", features={"image": "timm/resnet18.a1_in1k"})
    command = [sys.executable, "-c", START, "predict", folder / "model", folder / "videos/dots", "--threads", "8"]

    def start(number: int) -> str:
        try:
            return "failed" if subprocess.run(command, capture_output=True, timeout=90).returncode else "finished"
        except subprocess.TimeoutExpired:
            return "hung"

    with ThreadPoolExecutor(3) as pool:
        outcomes = Counter(pool.map(start, range(starts)))
    print(dict(outcomes))
    return int(outcomes["finished"] < starts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=200)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch), parser.parse_args().starts))
