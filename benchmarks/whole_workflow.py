"""The workflow from generated videos to results and a prediction, with the `paper` preset on seeded weights."""

import json
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

from seeded_checkpoints import write_checkpoints
from timing import seconds

import avlearn
from avlearn import synthetic
from avlearn.devices import choose_devices

MODEL = "models/generated_1phase/had"


def main(folder: Path) -> None:
    on_gpu = choose_devices()[0].type == "cuda"
    for picture, number in product(synthetic.PICTURES[:4], range(8 if on_gpu else 3)):
        synthetic.write_clip(folder / f"videos/{picture}/{number}.mp4", picture, "hum", seconds=1)
    config = {
        "features": write_checkpoints(folder),
        "methods": ["had", "ridge"],
        "datasets": {"generated": {"root": "videos", "phases": 1}},
        "compute": {"device": "cuda" if on_gpu else "cpu"},
    }
    (folder / "config.yaml").write_text(json.dumps(config))

    def make(*targets: str) -> float:
        command = [sys.executable, "-m", "snakemake", *targets, "-s", avlearn.snakefile(), "-d", folder, "-c", "all"]
        return seconds(lambda: subprocess.run(command, check=True))

    print(f"Videos to the feature store: {make('features/generated.zarr'):.0f} s, with every job's start.")
    taken = make("all", MODEL)
    methods = json.loads((folder / "results/generated_1phase.json").read_text())["methods"]
    (prediction,) = avlearn.predict(folder / MODEL, folder / "videos/dots/0.mp4")
    assert prediction.label in synthetic.PICTURES, prediction
    print(f"Then results for {' and '.join(methods)}, the report and a model that predicts: {taken:.0f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
