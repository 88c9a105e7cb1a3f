"""Collecting saved runs into a results document."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from statistics import stdev
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file

from avlearn import __version__
from avlearn.confidence import rounded_outwards
from avlearn.config.methods.registry import UPPER_BOUNDS
from avlearn.datasets.clip import SPLITS
from avlearn.errors import UserError
from avlearn.files import read_json
from avlearn.report.intervals import Estimate, interval, paired_difference, winner
from avlearn.report.metrics import PhaseOutcome, mean_accuracy, mean_over_runs, plain, run_metrics
from avlearn.store.choice import Choice
from avlearn.store.paths import PREDICTIONS
from avlearn.store.run import About, Comparison
from avlearn.store.view import FeatureView

FORMAT = 1
METRICS = ("aia", "fia")
PRETRAINED_ON = {"r2plus1d_18": "Kinetics-400", "r3d_18": "Kinetics-400", "vggish": "YouTube sound"}


def load_outcome(phase: Path, split: str = "test") -> PhaseOutcome:
    if split == "val" and not (phase / PREDICTIONS[split]).exists():
        raise UserError("None of the base phase's classes has a validation clip. Raise the dataset's `split.val`.")
    return PhaseOutcome(read_json(phase / "phase.json")["classes"], **load_file(phase / PREDICTIONS[split]))


@dataclass(frozen=True)
class SavedRun:
    folder: str
    records: list[dict[str, Any]]
    metrics: dict[str, Any]
    estimates: dict[str, Estimate]

    @classmethod
    def load(cls, folder: str, base: str | None, increments: int, rows: int, split: str = "test") -> Self:
        folders = [Path(folder, f"phase{k}") for k in range(increments + 1)]
        records = [read_json(phase / "phase.json") for phase in folders]
        phases = [load_outcome(phase, split) for phase in folders]
        shared = [read_json(Path(base, "phase0", "phase.json"))] if base else []
        metrics = run_metrics(phases) | {
            "val_accuracy": np.array([record["val_accuracy"] for record in records], float),
            "seconds": sum(record["seconds"] for record in records + shared),
            "bytes_kept": records[-1]["bytes_kept"],
        }
        return cls(
            folder, records, metrics, {"aia": mean_accuracy(phases, rows), "fia": mean_accuracy(phases[-1:], rows)}
        )


Runs = dict[str, tuple[str, list[SavedRun]]]  # by name: its method, and a run for each seed


def load_runs(view: FeatureView, comparison: Comparison) -> Runs:
    measured = len(comparison.classes) - 1, len(view.labels), comparison.split
    return {
        name: (method, [SavedRun.load(folder, base, *measured) for folder, base in folders])
        for name, method, folders in comparison.rows
    }


def load_results(view: FeatureView, comparison: Comparison) -> dict[str, Any]:
    return collect(view, comparison, load_runs(view, comparison)) | {"settings": comparison.settings}


def collect(view: FeatureView, comparison: Comparison, methods: Runs) -> dict[str, Any]:
    classes, note, split, about = comparison.classes, comparison.settings["note"], comparison.split, comparison.about
    estimates = {
        metric: {name: [run.estimates[metric] for run in runs] for name, (_, runs) in methods.items()}
        for metric in METRICS
    }
    kinds = {name: method for name, (method, _) in methods.items()}
    intervals, verdict = compare(estimates, kinds, independent_units(view.units, view.splits == split))
    return {
        "format": FORMAT,
        "dataset": view.attrs["dataset"],
        "phases": len(classes) - 1,
        "clips": clip_counts(view),
        "classes": classes,
        "notes": [*filter(None, [note]), *_sound_caveat(view), *backbone_caveats(view)],
        "methods": {
            name: _summary(method, runs) | intervals[name] | _described((about or {}).get(name, About()))
            for name, (method, runs) in methods.items()
        },
        **verdict,
        "backbones": view.attrs["backbones"],
        "versions": versions(),
    }


def compare(
    estimates: dict[str, dict[str, list[Estimate]]], methods: dict[str, str], units: np.ndarray
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each name's intervals, and the `differences` and `winner`. `estimates` is by metric, name and seed."""
    rivals = [name for name, method in methods.items() if method not in UPPER_BOUNDS]
    intervals = {
        name: {f"{m}_interval": plain(rounded_outwards(interval(e[name], units))) for m, e in estimates.items()}
        for name in methods
    }
    return intervals, {
        "differences": [
            {"first": a, "second": b, **{m: _difference(e[a], e[b], units) for m, e in estimates.items()}}
            for a, b in combinations(methods, 2)
        ],
        "winner": {metric: winner({name: runs[name] for name in rivals}, units) for metric, runs in estimates.items()},
    }


def clip_counts(view: FeatureView) -> dict[str, int]:
    return {split: int((view.splits == split).sum()) for split in SPLITS} | {"skipped": len(view.attrs["skipped"])}


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), "avlearn": __version__} | {
        name: version(name) for name in ("torch", "av")
    }


def _summary(method: str, runs: list[SavedRun]) -> dict[str, Any]:
    return {
        **plain(mean_over_runs([run.metrics for run in runs])),
        **{f"{m}_sd": plain(stdev(run.metrics[m] for run in runs)) if len(runs) > 1 else None for m in METRICS},
        "method": method,
        "runs": [
            {
                **{key: run.records[-1][key] for key in ("seed", "device", "settings")},
                **plain(run.metrics),
                "class_order": run.records[-1]["classes"],
                "folder": run.folder,
            }
            for run in runs
        ],
    }


def _described(about: About) -> dict[str, Any]:
    search = Choice.load(about.choice).model_dump(mode="json") if about.choice else None
    return {"title": about.title, "backbones": about.backbones, "reads_names": about.reads_names, "search": search}


def _difference(first: list[Estimate], second: list[Estimate], units: np.ndarray) -> Any:
    paired = paired_difference(first, second, units)
    return plain({**paired, "interval": rounded_outwards(paired["interval"])})


def independent_units(units: np.ndarray, is_measured: np.ndarray) -> np.ndarray:
    """The units of the measured rows numbered from 0, and −1 for the others."""
    numbers = np.full(len(units), -1)
    numbers[is_measured] = np.unique(units[is_measured], return_inverse=True)[1]
    return numbers


def _sound_caveat(view: FeatureView) -> list[str]:
    if view.column("has_sound")[view.splits == "train"].any():
        return []
    return ["No training clip has sound: methods use the picture alone, and sound alone is at chance."]


def backbone_caveats(view: FeatureView) -> list[str]:
    caveats = []
    for name, backbone in view.attrs["backbones"].items():
        if not backbone["official"]:
            caveats.append(f"{name} has unofficial weights (SHA-256 {backbone['sha256'][:12]}).")
        elif source := PRETRAINED_ON.get(backbone["model"]):
            caveats.append(f"{name} was trained on {source}, so it may have seen test clips that come from there.")
    return caveats
