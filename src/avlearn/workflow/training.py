"""The job that trains a run."""

import logging
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock
from safetensors.torch import load_file

from avlearn import watchdog
from avlearn.config.methods import clips_held
from avlearn.devices import check_cpu_time, choose_devices, describe
from avlearn.errors import UserError
from avlearn.files import write_json
from avlearn.methods.learner import Learner
from avlearn.methods.phases import LabelledView, run_phases
from avlearn.methods.registry import create_learner
from avlearn.models.clips import feature_streams, nest
from avlearn.store.view import FeatureView
from avlearn.workflow import paths
from avlearn.workflow.curves import curves

log = logging.getLogger(__name__)

CPU_EPOCH_SECONDS = 0.005  # of one core, for a clip with the `paper` preset's features


def open_run(run: dict[str, Any], device: str, threads: int) -> tuple[Learner[Any], LabelledView]:
    """A run's learner, as yet untaught, and its data."""
    torch.set_num_threads(threads)
    view = FeatureView(Path(run["view"]))
    summaries = {summary["id"]: (name, summary) for name, summary in view.attrs["backbones"].items()}
    if view.attrs["data_digest"] != run["data_digest"] or not summaries.keys() >= set(run["backbones"]):
        raise UserError(f"{run['view']} does not hold the planned clips and backbones. Delete it and run again.")
    order = [label for classes in run["phases"] for label in classes]
    any_sound = bool(view.column("has_sound")[view.splits == "train"].any())
    streams = feature_streams(dict(summaries[key] for key in run["backbones"]), any_sound)
    learner = create_learner(run["method"], run["settings"], streams, run["seed"], choose_devices(device)[0])
    for key, file in run["tails"].items():
        learner.pretrained |= nest(summaries[key][0], load_file(file))
    return learner, LabelledView(view, streams, order)


def train(run: dict[str, Any], folder: str, base: str | None, last: int, device: str, threads: int) -> None:
    learner, data = open_run(run, device, threads)
    is_base = run["is_base"]
    name = "base" if is_base else run["method"]
    log.info(
        "training %s, seed %d, on %s", "a base phase" if is_base else name, run["seed"], describe([learner.device])
    )
    sizes = [len(data.view.rows("train", classes)) for classes in run["phases"][: last + 1]]
    held = list(enumerate(clips_held(run["method"], sizes, run["memory"])))[bool(base) :]
    pending = sum(clips for phase, clips in held if not Path(folder, f"phase{phase}").exists())
    check_cpu_time(device, pending * run["settings"].get("epochs", 1) * CPU_EPOCH_SECONDS)
    write_json(Path(folder, "run.json"), run)
    try:
        # Asking for two phases of one run starts two jobs.
        with (
            watchdog.holding(FileLock(Path(folder, ".lock"))),
            curves(paths.curves(Path(folder), name)) as learner.record,
        ):
            run_phases(
                learner, data, run["phases"][: last + 1], run["memory"], Path(folder), Path(base) if base else None
            )
    except torch.OutOfMemoryError:
        if device != "auto" or learner.device.type == "cpu":
            raise UserError("Training does not fit in the GPU's memory. Set compute.device to auto or cpu.") from None
        log.warning("the GPU's memory is too small for this phase, so training goes on on the CPU")
        train(run, folder, base, last, "cpu", threads)
