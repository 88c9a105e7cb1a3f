"""The workflow and training at Kinetics' size, on stand-ins that need no decoding.

    python benchmarks/scale.py planning [--clips 240000]    # small files under Kinetics' names
    python benchmarks/scale.py training [--share 0.1]       # noise in the `paper` preset's shapes, at AVK-400's size

Scratch files go to TMPDIR: 1 GB for the first, and 26 GB for the second at full size.
"""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from simulated import write_store
from timing import peak_gb, seconds

from avlearn.config.builtin import HAD_TRAINING
from avlearn.datasets.clip import Clip

SNAKEFILE = Path(__file__).parents[1] / "Snakefile"
CLASSES = [f"class{number:03d}" for number in range(400)]
AVK400 = {"train": 140_497, "val": 46_885, "test": 47_045}
WIDTHS = {"vggish": 128, "resnet152": 2048, "r2plus1d_18": 512}


def snakemake(folder, *targets):
    command = [sys.executable, "-m", "snakemake", "-s", SNAKEFILE, "-d", folder, *targets, "--cores", "2"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stderr


def planning(folder, clips):
    """Extraction is stood in for by writing one feature a clip into each planned batch."""
    from avlearn.store.batch import BatchWriter
    from avlearn.store.ledger import Ledger

    root = folder / "data/kinetics400"
    (root / "annotations").mkdir(parents=True)
    for split, numbers in (("train", range(clips // 12, clips)), ("val", range(clips // 12))):
        (root / split).mkdir()
        rows = "".join(f"{CLASSES[n % 400]},video{n:06d},0,10,{split}\n" for n in numbers)
        (root / f"annotations/{split}.csv").write_text("label,youtube_id,time_start,time_end,split\n" + rows)
        for n in numbers:
            (root / split / f"video{n:06d}_000000_000010.mp4").write_text(str(n))
    (folder / "config.yaml").write_text("{features: light, methods: [ridge]}")
    plan, results = "store/plans/features/avk400.json", "results/avk400_1phase.json"
    print(f"First planning, with hashing and weights: {seconds(lambda: snakemake(folder, plan)):.1f} s", flush=True)
    (root / "val/video000000_000000_000010.mp4").write_text("changed")
    print(f"Planning after one file changed: {seconds(lambda: snakemake(folder, plan)):.1f} s", flush=True)

    random = np.random.default_rng(0)
    for batch in Ledger(folder / "store", "features").batches():
        features = {product: random.random((10, 1)).astype(np.float16) for product in batch.spec["products"]}
        BatchWriter(batch.data, batch.spec["clips"]).write({"seconds": 10.0} | features for _ in batch.spec["clips"])
        batch.marker.touch()
    print(f"The view, the data report and a run: {seconds(lambda: snakemake(folder, results)):.1f} s", flush=True)
    assert "Nothing to be done" in snakemake(folder, results)
    print("Nothing to do:", *(f"{seconds(lambda: snakemake(folder, results)):.1f} s" for _ in range(3)))


def simulate(folder, share):
    random = np.random.default_rng(0)
    clips = [
        Clip(f"{split}{n}.mp4", CLASSES[n * 400 // round(share * count)], split, content=f"{split}{n}")
        for split, count in AVK400.items()
        for n in range(round(share * count))
    ]
    centres = {
        name: dict(zip(CLASSES, random.random((400, width), np.float32), strict=True)) for name, width in WIDTHS.items()
    }

    def record(clip):
        rows = {
            name: centres[name][clip.label] + 9 * random.random((10, width), np.float32)
            for name, width in WIDTHS.items()
        }
        return {"seconds": 10.0, "has_sound": True} | {name: values.astype(np.float16) for name, values in rows.items()}

    summaries = {
        name: {"width": width, "modality": "sound" if name == "vggish" else "picture"} for name, width in WIDTHS.items()
    }
    write_store(folder, clips, summaries, record)
    entries = list(folder.rglob("*"))
    size = sum(path.stat().st_size for path in entries) / len(clips) / 1e6
    print(
        f"{len(clips)} clips: {len(entries)} files and folders, {size:.3f} MB a clip; peak {peak_gb():.2f} GB",
        flush=True,
    )


def train(folder, method):
    import torch

    from avlearn.methods.phases import LabelledView, run_phases
    from avlearn.methods.registry import create_learner
    from avlearn.models.clips import feature_streams
    from avlearn.store.view import FeatureView

    torch.set_num_threads(1)
    view = FeatureView(folder / "features/simulated.zarr")
    streams = feature_streams(view.attrs["backbones"], any_sound=True)
    settings = HAD_TRAINING | {"epochs": 1} if method == "had" else {}
    learner, data = (
        create_learner(method, settings, streams, 0, torch.device("cpu")),
        LabelledView(view, streams, CLASSES),
    )
    phases = [CLASSES[:200], *(CLASSES[first : first + 5] for first in range(200, 400, 5))]

    def timed(what, work):
        print(f"{method}, {what}: {seconds(work):.0f} s; peak so far {peak_gb():.2f} GB", flush=True)

    if method == "ridge":
        timed("all 41 phases", lambda: run_phases(learner, data, phases, 0, folder / method))
        return
    timed("an epoch of the base phase", lambda: learner.learn(data.training_clips(phases[0]), 200, 4000))
    # The phases between are skipped: the head and the memory are brought to where they would be.
    learner.model.head.grow(395)
    for classes in phases[1:-1]:
        learner.remember(data.training_clips(classes), 4000)
    timed("an epoch of the last phase", lambda: learner.learn(data.training_clips(phases[-1]), 400, 4000))


def in_own_process(function, *arguments):
    process = multiprocessing.get_context("spawn").Process(target=function, args=arguments)
    process.start()
    process.join()
    assert process.exitcode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["planning", "training"])
    parser.add_argument("--clips", type=int, default=240_000)
    parser.add_argument("--share", type=float, default=1.0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "planning":
            planning(Path(scratch), arguments.clips)
        else:
            in_own_process(simulate, Path(scratch), arguments.share)
            for method in ("ridge", "had"):
                in_own_process(train, Path(scratch), method)
