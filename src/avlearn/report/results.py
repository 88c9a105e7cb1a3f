"""Collecting saved runs into a results document."""

import platform
from dataclasses import dataclass
from importlib.metadata import version
from itertools import combinations
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file

from avlearn import __version__
from avlearn.confidence import rounded_outwards
from avlearn.config.methods.registry import UPPER_BOUNDS
from avlearn.datasets.clip import SPLITS
from avlearn.files import read_json
from avlearn.report.intervals import Estimate, interval, paired_difference, winner
from avlearn.report.metrics import PhaseOutcome, mean_accuracy, mean_over_runs, plain, run_metrics
from avlearn.store.run import Comparison
from avlearn.store.view import FeatureView

FORMAT = 1
PRETRAINED_ON = {"r2plus1d_18": "Kinetics-400", "r3d_18": "Kinetics-400", "vggish": "YouTube sound"}


def load_outcome(phase: Path) -> PhaseOutcome:
    return PhaseOutcome(read_json(phase / "phase.json")["classes"], **load_file(phase / "predictions.safetensors"))


@dataclass(frozen=True)
class SavedRun:
    folder: str
    records: list[dict[str, Any]]
    metrics: dict[str, Any]
    estimates: dict[str, Estimate]

    @classmethod
    def load(cls, folder: str, base: str | None, increments: int, rows: int) -> Self:
        folders = [Path(folder, f"phase{k}") for k in range(increments + 1)]
        records = [read_json(phase / "phase.json") for phase in folders]
        phases = [load_outcome(phase) for phase in folders]
        shared = [read_json(Path(base, "phase0", "phase.json"))] if base else []
        metrics = run_metrics(phases) | {
            "val_accuracy": np.array([record["val_accuracy"] for record in records], float),
            "seconds": sum(record["seconds"] for record in records + shared),
            "bytes_kept": records[-1]["bytes_kept"],
        }
        return cls(
            folder, records, metrics, {"aia": mean_accuracy(phases, rows), "fia": mean_accuracy(phases[-1:], rows)}
        )


def load_results(view: FeatureView, comparison: Comparison) -> dict[str, Any]:
    classes, settings, rows = comparison
    methods = {
        name: (method, [SavedRun.load(folder, base, len(classes) - 1, len(view.labels)) for folder, base in folders])
        for name, method, folders in rows
    }
    return collect(view, classes, methods, settings["note"]) | {"settings": settings}


def collect(
    view: FeatureView, classes: list[int], methods: dict[str, tuple[str, list[SavedRun]]], note: str
) -> dict[str, Any]:
    """`classes` counts those known after each phase. `methods` has each name's method and runs, one a seed."""
    units = _independent_units(view)
    estimates = {
        metric: {name: [run.estimates[metric] for run in runs] for name, (_, runs) in methods.items()}
        for metric in ("aia", "fia")
    }
    rivals = [name for name, (method, _) in methods.items() if method not in UPPER_BOUNDS]
    return {
        "format": FORMAT,
        "dataset": view.attrs["dataset"],
        "phases": len(classes) - 1,
        "clips": clip_counts(view),
        "classes": classes,
        "notes": [*filter(None, [note]), *_sound_caveat(view), *backbone_caveats(view)],
        "methods": {
            name: _summary(method, runs)
            | {f"{m}_interval": plain(rounded_outwards(interval(estimates[m][name], units))) for m in estimates}
            for name, (method, runs) in methods.items()
        },
        "differences": [
            {"first": a, "second": b, **{m: _difference(e[a], e[b], units) for m, e in estimates.items()}}
            for a, b in combinations(methods, 2)
        ],
        "winner": {metric: winner({name: runs[name] for name in rivals}, units) for metric, runs in estimates.items()},
        "backbones": view.attrs["backbones"],
        "versions": versions(),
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


def _difference(first: list[Estimate], second: list[Estimate], units: np.ndarray) -> Any:
    paired = paired_difference(first, second, units)
    return plain({**paired, "interval": rounded_outwards(paired["interval"])})


def _independent_units(view: FeatureView) -> np.ndarray:
    tested = view.splits == "test"
    units = np.full(len(tested), -1)
    units[tested] = np.unique(view.units[tested], return_inverse=True)[1]
    return units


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
