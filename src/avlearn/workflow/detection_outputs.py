"""The jobs that fuse a dataset's cues into its results, and into a model."""

from typing import Any

from safetensors.numpy import load_file

from avlearn.detection.cues import Cue
from avlearn.detection.system import System
from avlearn.files import write_json
from avlearn.report import detection as report
from avlearn.store.view import FeatureView
from avlearn.workflow import paths
from avlearn.workflow.plan import Plan

Cues = list[tuple[dict[str, Any], str]]


def _system(dataset: str, cues: Cues, positive: str, seed: int) -> System:
    trained = [(Cue(**cue), load_file(file)) for cue, file in cues]
    return System(FeatureView(paths.view("features", dataset)), trained, positive, seed)


def results(
    dataset: str, cues: Cues, positive: str, seed: int, settings: dict[str, Any], note: str, threads: int
) -> None:
    system = _system(dataset, cues, positive, seed)
    document = report.collect(system, note) | {"settings": settings | {"seed": seed}}
    report.summary_table(document).save(paths.tables(f"{dataset}_detection"))
    report.curves(paths.figures(f"{dataset}_detection"), document)
    report.write_trec(paths.trec(dataset), system)
    write_json(paths.detection(dataset), document, indent=1)


def model(dataset: str, cues: Cues, positive: str, seed: int, settings: dict[str, Any], threads: int) -> None:
    from avlearn.teaching.detector import Detector

    backbones = Plan.load(paths.plan("features", dataset)).backbones
    Detector.of(_system(dataset, cues, positive, seed), backbones, settings["smoothing"]).save(paths.detector(dataset))
