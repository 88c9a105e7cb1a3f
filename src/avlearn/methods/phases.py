"""Running a method over a dataset's phases, saving each and resuming after the last one saved."""

import logging
import time
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save

from avlearn.config.methods import MethodSettings, validation_classes
from avlearn.devices import onednn_products
from avlearn.errors import UserError
from avlearn.files import atomic, read_json, write_bytes, write_json
from avlearn.methods.learner import Learner, Tensors
from avlearn.models.clips import Clips, FeatureStream
from avlearn.store.paths import PREDICTIONS
from avlearn.store.view import FeatureView

log = logging.getLogger(__name__)

FORMAT = 1
WEIGHTS, CARRIED, RECORD = "model.safetensors", "carried.safetensors", "phase.json"
EVALUATION_CLIPS = 512
TOP = 5


@dataclass
class LabelledView:
    """Some streams of a feature view, with classes numbered in the order of learning."""

    view: FeatureView
    streams: list[FeatureStream]
    order: list[str]

    def __post_init__(self) -> None:
        self._has_sound = self.view.column("has_sound")
        self._numbers = {label: number for number, label in enumerate(self.order)}

    def training_clips(self, classes: list[str]) -> Clips:
        return self.read(self.view.rows("train", classes))

    def validation_clips(self, settings: MethodSettings, phases: list[list[str]]) -> Clips | None:
        """Those that choose which epoch of the last of `phases` is kept, if the settings ask for that."""
        classes = validation_classes(settings, phases)
        if classes and not len(rows := self.view.rows("val", classes)):
            raise UserError(
                f"`keep_epoch` needs validation clips, and phase {len(phases) - 1}'s classes have none. "
                "Set or raise the dataset's `split.val`."
            )
        return self.read(rows) if classes else None

    def read(self, rows: np.ndarray) -> Clips:
        return Clips(
            {stream.name: torch.from_numpy(self.view.read(stream.name, rows)) for stream in self.streams},
            torch.from_numpy(self._has_sound[rows]),
            torch.tensor([self._numbers[label] for label in self.view.labels[rows]]),
            torch.from_numpy(self.view.units[rows]),
        )


def load_phase(learner: Learner[Any], folder: Path) -> None:
    """Put the learner where it was after a run's latest phase."""
    if not (folder / CARRIED).exists():
        raise UserError(f"Phases were deleted from {folder.parent}. Delete that whole folder and run again.")
    record = read_json(folder / RECORD)
    learner.settings, learner.phase = type(learner.settings).parse(record["settings"]), record["phase"] + 1
    learner.restore(load_file(folder / WEIGHTS), load_file(folder / CARRIED))


def run_phases(
    learner: Learner[Any],
    data: LabelledView,
    phases: list[list[str]],
    capacity: int,
    folder: Path,
    base: Path | None = None,
) -> None:
    """Bring `folder` up to the last of `phases`. `base` is a saved phase to take as the first one's network."""
    is_own = True  # without locks, a duplicate job may save a phase first; both then go on from its save
    while (k := next((k for k in range(len(phases)) if not (folder / f"phase{k}").exists()), None)) is not None:
        if k != learner.phase or not is_own:
            try:
                load_phase(learner, folder / f"phase{k - 1}")
            except (UserError, FileNotFoundError):
                if (folder / f"phase{k}").exists():
                    continue
                raise
        seen = [label for classes in phases[: k + 1] for label in classes]
        clips = data.training_clips(seen if learner.sees_all_clips else phases[k])
        validation, started = data.validation_clips(learner.settings, phases[: k + 1]), time.perf_counter()
        learner.learn(clips, len(seen), capacity, load_file(base / WEIGHTS) if base and k == 0 else None, validation)
        seconds = time.perf_counter() - started
        del clips, validation
        _save_phase(learner, data, seen, seconds, folder / f"phase{k}")
        is_own = read_json(folder / f"phase{k}" / RECORD)["seconds"] == seconds
        # Exemplars and statistics can be hundreds of megabytes, and only the last phase's are needed.
        (folder / f"phase{k - 1}" / CARRIED).unlink(missing_ok=True)


def _predict(learner: Learner[Any], data: LabelledView, rows: np.ndarray) -> Tensors:
    labels, top, margins = [], [], []
    for block in batched(rows, EVALUATION_CLIPS):
        clips = data.read(np.array(block))
        with onednn_products(learner.device), torch.no_grad():
            scores = learner.scores(clips.to(learner.device))
        labels.append(clips.labels)
        best = scores.topk(min(TOP, scores.shape[1]))
        top.append(best.indices.cpu())
        margins.append((best.values[:, 0] - best.values[:, :2].amin(1)).float().cpu())
    return {
        "rows": torch.from_numpy(rows).int(),
        "labels": torch.cat(labels).int(),
        "top": torch.cat(top).int(),
        "margins": torch.cat(margins),
    }


def _save_phase(learner: Learner[Any], data: LabelledView, seen: list[str], seconds: float, folder: Path) -> None:
    predicted = {
        split: _predict(learner, data, rows) for split in ("val", "test") if len(rows := data.view.rows(split, seen))
    }
    if "test" not in predicted:
        raise UserError(f"None of the base phase's classes has a test clip: {', '.join(seen[:10])}.")
    accuracy = {split: 100 * (p["top"][:, 0] == p["labels"]).double().mean().item() for split, p in predicted.items()}
    for split, value in accuracy.items():
        learner.record(f"accuracy/{split}", value, learner.phase - 1)
    weights, carried = learner.weights(), learner.carried()
    record = {
        "format": FORMAT,
        "phase": learner.phase - 1,
        "classes": seen,
        "accuracy": accuracy["test"],
        "val_accuracy": accuracy.get("val"),
        "curves": learner.epoch_curves,
        "seconds": seconds,
        "bytes_kept": sum(tensor.nbytes for tensor in [*weights.values(), *carried.values()]),
        "device": learner.device.type,
        "seed": learner.seed,
        "settings": learner.settings.model_dump(mode="json"),
        "streams": [stream._asdict() for stream in learner.streams],
    }
    with atomic(folder, first_wins=True) as scratch:
        write_json(scratch / RECORD, record, indent=1)
        files = {WEIGHTS: weights, CARRIED: carried} | {PREDICTIONS[split]: each for split, each in predicted.items()}
        for name, tensors in files.items():
            write_bytes(scratch / name, save({key: tensor.contiguous() for key, tensor in tensors.items()}))
    log.debug("phase %d: trained over %d classes, in %.1f s", record["phase"], len(seen), seconds)
