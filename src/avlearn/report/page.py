"""The report: one HTML page that holds its own pictures, style and script."""

import base64
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from avlearn import __version__
from avlearn.config.methods.registry import UPPER_BOUNDS
from avlearn.files import temporary_folder
from avlearn.report import data_report, detection, matrices
from avlearn.report.feature_map import draw_map
from avlearn.report.figures import phase_curves
from avlearn.report.results import load_outcome
from avlearn.report.summary import Results, summary_table
from avlearn.report.table import Bold
from avlearn.store.view import FeatureView

MISTAKES = 12


@dataclass
class Mistake:
    row: int
    clip: str
    label: str
    verdict: str
    thumbnail: str | None = None


def data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _drawn(draw: Callable[..., None], *arguments: Any) -> str:
    with temporary_folder() as folder:
        draw([file := folder / "figure.png"], *arguments)
        return data_uri(file.read_bytes(), "png")


def dataset_section(view: FeatureView, report: dict[str, Any], results: list[dict[str, Any]]) -> dict[str, Any]:
    return {"report": report, "tables": data_report.tables(report), "map": _drawn(draw_map, view), "results": results}


def protocol_section(view: FeatureView, results: Results) -> dict[str, Any]:
    """The matrices and mistakes are of each method's first seed, after the last phase."""
    methods, names = results["methods"], view.column("clip")
    best = max(methods, key=lambda name: (methods[name]["method"] not in UPPER_BOUNDS, methods[name]["fia"]))
    outcomes = {
        name: load_outcome(Path(m["runs"][0]["folder"], f"phase{results['phases']}")) for name, m in methods.items()
    }
    outcome = outcomes[best]
    wrong = np.flatnonzero(~outcome.correct)
    mistakes = [
        Mistake(
            row,
            names[row],
            view.labels[row],
            f"taken for {outcome.classes[outcome.top[k, 0]]}, by {outcome.margins[k]:.2g}",
        )
        for k in wrong[np.argsort(-outcome.margins[wrong])][:MISTAKES]
        for row in [outcome.rows[k]]
    ]
    return {
        "table": summary_table(results),
        "curves": _drawn(phase_curves, [results], list(methods)),
        "forgetting": _drawn(matrices.forgetting, results) if results["phases"] else None,
        "confusions": {
            name: (
                _drawn(matrices.confusion, outcomes[name], results["classes"]),
                matrices.most_confused(outcomes[name]),
            )
            for name in sorted(methods, key=lambda name: name != best)
        },
        "judged": best,
        "mistakes": mistakes,
    }


def detection_section(view: FeatureView, results: Results) -> dict[str, Any]:
    rows = {name: row for row, name in enumerate(view.column("clip").tolist())}
    ranking = [(rank, rows[name], name) for rank, name in enumerate(results["ranking"], 1)]
    negatives = [entry for entry in ranking if view.labels[entry[1]] != results["positive"]]
    positives = [entry for entry in ranking if view.labels[entry[1]] == results["positive"]]
    alarms = [entry for entry in negatives if entry < positives[-1]][: MISTAKES // 2]
    misses = [entry for entry in positives[::-1] if entry > negatives[0]][: MISTAKES // 2]
    return {
        "table": detection.summary_table(results),
        "curves": _drawn(detection.curves, results),
        "judged": results["chosen"],
        "mistakes": [
            Mistake(row, name, view.labels[row], f"ranked {rank} of {len(ranking)}")
            for rank, row, name in alarms + misses
        ],
    }


def render(datasets: list[dict[str, Any]]) -> str:
    template, style, script = (
        files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.tests["bold"] = lambda cell: isinstance(cell, Bold)
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    values = {"style": style, "script": script, "script_hash": script_hash, "version": __version__}
    return environment.from_string(template).render(datasets=datasets, **values)
