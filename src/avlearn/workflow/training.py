"""The job that trains a run."""

import logging
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from avlearn.devices import choose_devices, describe
from avlearn.errors import UserError
from avlearn.methods.phases import LabelledView, run_phases
from avlearn.methods.registry import create_learner
from avlearn.models.clips import feature_streams
from avlearn.store.view import FeatureView

log = logging.getLogger(__name__)


def train(run: dict[str, Any], view: str, folder: str, base: str | None, last: int, device: str, threads: int) -> None:
    torch.set_num_threads(threads)
    features = FeatureView(Path(view))
    summaries = {summary["id"]: (name, summary) for name, summary in features.attrs["backbones"].items()}
    if features.attrs["data_digest"] != run["data_digest"] or not summaries.keys() >= set(run["backbones"]):
        raise UserError(f"{view} does not hold the planned clips and backbones. Delete it and run again.")
    order = [label for classes in run["phases"] for label in classes]
    if untrained := sorted(set(order) - set(features.labels[features.splits == "train"].tolist())):
        raise UserError(f"These classes have no readable training clips: {', '.join(untrained[:10])}.")
    any_sound = features.column("has_sound")[features.splits == "train"].any()
    streams = feature_streams(dict(summaries[key] for key in run["backbones"]), any_sound)

    chosen = choose_devices(device)[0]
    log.info("training %s, seed %d, on %s", run["method"], run["seed"], describe([chosen]))
    learner = create_learner(run["method"], run["settings"], streams, run["seed"], chosen)
    # Asking for two phases of one run starts two jobs.
    with FileLock(Path(folder, ".lock")):
        data = LabelledView(features, streams, order)
        run_phases(learner, data, run["phases"][: last + 1], run["memory"], Path(folder), Path(base) if base else None)
