"""Fuse a dataset's cues, and write its detection results."""

from pathlib import Path

from safetensors.numpy import load_file

from avlearn.config.detection import Detection
from avlearn.detection.cues import Cue
from avlearn.detection.system import System
from avlearn.files import write_json
from avlearn.report import detection as report
from avlearn.store import paths
from avlearn.store.view import FeatureView


def main(dataset: str, cues: list[tuple[Cue, Path]], positive: str, seed: int, settings: Detection, note: str) -> None:
    trained = [(cue, load_file(file)) for cue, file in cues]
    system = System(FeatureView(paths.view("features", dataset)), trained, positive, seed)
    document = report.collect(system, note) | {"settings": settings.model_dump() | {"seed": seed}}
    report.summary_table(document).save(paths.tables(f"{dataset}_detection"))
    report.curves(paths.figures(f"{dataset}_detection"), document)
    report.write_trec(paths.trec(dataset), system)
    write_json(paths.detection(dataset), document, indent=1)
