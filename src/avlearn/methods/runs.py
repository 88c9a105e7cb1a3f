"""Opening a run of the workflow: its learner and its data."""

import os
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from avlearn.errors import UserError
from avlearn.methods.learner import Learner
from avlearn.methods.phases import LabelledView
from avlearn.methods.registry import create_learner
from avlearn.models.clips import feature_streams, nest
from avlearn.store import paths
from avlearn.store.run import Run
from avlearn.store.view import FeatureView


def open_view(dataset: str) -> FeatureView:
    """The same object for as long as the store stays the same, so that what it holds in memory is shared."""
    path = paths.view("features", dataset).absolute()
    status = path.stat() if path.exists() else None
    return _opened(path, status and (status.st_ino, status.st_mtime_ns))


@lru_cache(2)
def _opened(path: Path, version: object) -> FeatureView:
    return FeatureView(Path(os.path.relpath(path)))


def open_run(run: Run, device: torch.device, threads: int) -> tuple[Learner[Any], LabelledView]:
    """The learner is as yet untaught."""
    torch.set_num_threads(threads)
    view, path = open_view(run.dataset), paths.view("features", run.dataset)
    summaries = {summary["id"]: (name, summary) for name, summary in view.attrs["backbones"].items()}
    if view.attrs["data_digest"] != run.data_digest or not summaries.keys() >= set(run.backbones):
        raise UserError(f"{path} does not hold the planned clips and backbones. Delete it and run again.")
    any_sound = bool(view.column("has_sound")[view.splits == "train"].any())
    streams = feature_streams(dict(summaries[key] for key in run.backbones), any_sound)
    learner = create_learner(run.method, run.settings, streams, run.seed, device)
    for key in run.activations:
        learner.pretrained |= nest(summaries[key][0], load_file(paths.tail(key)))
    order = [label for classes in run.phases for label in classes]
    for key, file in run.names.items():
        own, rows = load_file(file), [sorted(order).index(label) for label in order]
        learner.names |= nest(summaries[key][0], own | {"names": own["names"][rows]})
    return learner, LabelledView(view, streams, order)
