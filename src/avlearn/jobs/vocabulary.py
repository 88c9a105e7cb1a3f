"""Fit audio words or Gaussians. Its rule gives it one thread, so that its sums do not depend on the cores."""

from pathlib import Path

import numpy as np
from safetensors.numpy import save
from threadpoolctl import threadpool_limits

from avlearn.detection.cues import Cue
from avlearn.detection.vocabulary import fit_vocabulary, sample_frames
from avlearn.files import write_bytes
from avlearn.store import paths
from avlearn.store.view import FeatureView


def main(dataset: str, cue: Cue, size: int, seed: int, output: Path, threads: int = 1) -> None:
    with threadpool_limits(threads):
        frames = sample_frames(FeatureView(paths.view("features", dataset)), cue.backbone, np.random.default_rng(seed))
        write_bytes(output, save(fit_vocabulary(frames, cue, size, seed)))
