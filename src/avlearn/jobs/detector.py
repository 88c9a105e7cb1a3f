"""Fuse a dataset's cues into a self-contained model."""

from pathlib import Path

from safetensors.numpy import load_file

from avlearn.detection.cues import Cue
from avlearn.detection.system import System
from avlearn.store import paths
from avlearn.store.plan_file import saved_plan
from avlearn.store.view import FeatureView
from avlearn.teaching.detector import Detector


def main(dataset: str, cues: list[tuple[Cue, Path]], positive: str, seed: int, smoothing: int) -> None:
    trained = [(cue, load_file(file)) for cue, file in cues]
    system = System(FeatureView(paths.view("features", dataset)), trained, positive, seed)
    Detector.of(system, saved_plan(dataset).backbones, smoothing).save(paths.detector(dataset))
