"""Train one cue's detector. Its rule gives it one thread, so that its sums do not depend on the cores."""

from pathlib import Path

from safetensors.numpy import load_file, save
from threadpoolctl import threadpool_limits

from avlearn.config.detection import Detection
from avlearn.detection.cues import Cue
from avlearn.detection.training import train_cue
from avlearn.files import write_bytes
from avlearn.store import paths
from avlearn.store.view import FeatureView


def main(
    dataset: str,
    cue: Cue,
    vocabulary: Path | None,
    positive: str,
    settings: Detection,
    seed: int,
    output: Path,
    threads: int = 1,
) -> None:
    view, words = FeatureView(paths.view("features", dataset)), load_file(vocabulary) if vocabulary else {}
    with threadpool_limits(threads):
        write_bytes(output, save(train_cue(view, cue, words, positive, settings, seed)))
