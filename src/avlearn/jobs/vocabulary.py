"""Fit audio words or Gaussians. Its rule gives it one thread, so that its sums do not depend on the cores."""

from pathlib import Path

from safetensors.numpy import save
from threadpoolctl import threadpool_limits

from avlearn.config.detection import Detection
from avlearn.detection.cues import Cue
from avlearn.detection.vocabulary import learn_vocabulary
from avlearn.files import write_bytes
from avlearn.store import paths
from avlearn.store.view import FeatureView


def main(dataset: str, cue: Cue, settings: Detection, seed: int, output: Path, threads: int = 1) -> None:
    view = FeatureView(paths.view("features", dataset))
    with threadpool_limits(threads):
        write_bytes(output, save(learn_vocabulary(view, cue, settings, seed)))
