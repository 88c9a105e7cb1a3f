"""Every run behind some results, as a table with one row for each."""

import json
from collections.abc import Iterator
from statistics import fmean
from typing import Any

from avlearn.report.summary import Results
from avlearn.report.table import Table

RUN = ["dataset", "increments", "name", "title", "method", "backbones", "seed", "role"]
FIGURES = ["aia", "fia", "val_aia", "val_fia", "forgetting", "seconds", "bytes_kept", "device", "folder"]


def _prefixed(settings: dict[str, Any]) -> dict[str, Any]:
    """A user's setting may have the name of another column."""
    return {f"settings.{key}": value for key, value in settings.items()}


def _runs(results: Results) -> Iterator[dict[str, Any]]:
    for name, method in results["methods"].items():
        shared = {"dataset": results["dataset"], "increments": results["phases"], "name": name}
        shared |= {"title": method["title"], "method": method["method"]}
        for run in method["runs"]:
            known = [accuracy for accuracy in run["val_accuracy"] if accuracy is not None]
            validation = {"val_aia": round(fmean(known), 2), "val_fia": known[-1]} if known else {}
            about = {"role": "reported", "backbones": " ".join(method["backbones"])}
            yield shared | run | about | validation | _prefixed(run["settings"])
        for candidate in method["search"]["candidates"] if method["search"] else []:
            role = "chosen" if candidate["settings"] == method["search"]["chosen"] else "tried"
            for run in candidate["runs"]:
                figures = {key: round(value, 2) if isinstance(value, float) else value for key, value in run.items()}
                yield shared | figures | {"role": role} | _prefixed(candidate["settings"])


def run_list(documents: list[Results]) -> Table:
    def text(value: Any) -> str:
        return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    runs = [run for results in documents for run in _runs(results)]
    columns = [*RUN, *FIGURES, *sorted({key for run in runs for key in run if key.startswith("settings.")})]
    return Table("Runs", columns, [[text(run.get(column)) for column in columns] for run in runs])
