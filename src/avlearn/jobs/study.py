"""Write one study's table or figure."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from avlearn.datasets.index import Index
from avlearn.report.results import load_results
from avlearn.report.summary import Results
from avlearn.report.table import Table
from avlearn.store import paths
from avlearn.store.plan_file import saved_plan
from avlearn.store.run import Comparison, Run
from avlearn.store.view import FeatureView
from avlearn.studies import figures, tables, three_stream
from avlearn.studies.catalogue import STUDIES

TABLES: dict[str, Callable[[str, list[Results]], Table]] = {
    "statistics": tables.statistics,
    "methods": tables.methods,
    "differences": tables.differences,
    "classes": tables.classes,
    **dict.fromkeys(["modules", "augmentation", "logits", "correlation"], tables.ablation),
    "supervised": tables.supervised,
    "storage": tables.storage,
    **dict.fromkeys(["distillation", "initialization", "streams"], three_stream.table),
    "spatial": three_stream.spatial_table,
}
FIGURES: dict[str, Callable[[list[Path], list[Results]], None]] = {
    "curves": figures.curves,
    "variants": figures.variants,
    "weights": figures.sweeps,
    "noise": figures.sweeps,
    "lipschitz": figures.lipschitz,
    "steps": three_stream.steps,
}


def main(dataset: str, name: str, source: str, comparisons: list[Comparison], run: Run | None) -> None:
    """`source` is the dataset that the runs are on. `run` is HAD's first, for the studies that measure something."""
    view = FeatureView(paths.view("features", source))
    documents = [load_results(view, comparison) for comparison in comparisons]
    if run:
        documents[0] |= _measure(name, run)
    if name in TABLES:
        TABLES[name](f"{dataset}: {STUDIES[name].title}", documents).save(paths.tables(f"{dataset}_{name}"))
    else:
        FIGURES[name](paths.figures(f"{dataset}_{name}"), documents)


def _measure(name: str, run: Run) -> dict[str, Any]:
    import torch

    from avlearn.methods.neural import NeuralLearner
    from avlearn.methods.phases import load_phase
    from avlearn.methods.runs import open_run
    from avlearn.studies.measurements import bytes_a_clip, lipschitz_probe

    learner, data = open_run(run, torch.device("cpu"), threads=1)
    assert isinstance(learner, NeuralLearner)
    load_phase(learner, last := run.phase_folder(run.increments))
    if name == "lipschitz":
        return {"probe": lipschitz_probe(learner, data)}
    index, backbones = Index.load(paths.index(run.dataset)), saved_plan(run.dataset).backbones
    sizes = bytes_a_clip(index, backbones, paths.view("features", run.dataset), len(data.view.labels), last)
    return {"bytes_a_clip": sizes}
