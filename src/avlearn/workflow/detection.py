"""The jobs that fit a vocabulary and train a cue. Each keeps to one thread, so its sums do not depend on --cores."""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save
from threadpoolctl import threadpool_limits

from avlearn.config.detection import Detection
from avlearn.detection.cues import Cue
from avlearn.detection.training import train_cue
from avlearn.detection.vocabulary import fit_vocabulary, sample_frames
from avlearn.files import write_bytes
from avlearn.store.view import FeatureView
from avlearn.workflow import paths


def vocabulary(dataset: str, cue: dict[str, Any], size: int, seed: int, output: str, threads: int) -> None:
    view = FeatureView(paths.view("features", dataset))
    with threadpool_limits(threads):
        frames = sample_frames(view, cue["backbone"], np.random.default_rng(seed))
        write_bytes(Path(output), save(fit_vocabulary(frames, Cue(**cue), size, seed)))


def cue(
    dataset: str,
    cue: dict[str, Any],
    vocabulary: str | None,
    positive: str,
    settings: dict[str, Any],
    seed: int,
    output: str,
    threads: int,
) -> None:
    view, words = FeatureView(paths.view("features", dataset)), load_file(vocabulary) if vocabulary else {}
    with threadpool_limits(threads):
        write_bytes(Path(output), save(train_cue(view, Cue(**cue), words, positive, Detection.parse(settings), seed)))
