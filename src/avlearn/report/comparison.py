"""Several datasets and protocols side by side, as a paper sets them."""

from collections.abc import Callable
from typing import Any

from avlearn.config.methods.registry import TITLES, UPPER_BOUNDS
from avlearn.phrases import counted
from avlearn.report.results import METRICS
from avlearn.report.summary import ACCURACIES, Results, label, number, span
from avlearn.report.table import Bold, Table
from avlearn.report.tuning import tuning_notes

BOLD = "It is in bold only if it beats every other incremental method's on the same clips, beyond chance."
Spread = Callable[[dict[str, Any], str], str]  # what follows a method's mean, given a metric


def _deviation(method: dict[str, Any], metric: str) -> str:
    return "" if (deviation := method[f"{metric}_sd"]) is None else f" ± {number(deviation)}"


def _interval(method: dict[str, Any], metric: str) -> str:
    return f" ({ends})" if (ends := span(method[f"{metric}_interval"])) else ""


def _as_papers_write_them(results: Results) -> Results:
    titled = {name: each | {"title": each["title"] or TITLES.get(name)} for name, each in results["methods"].items()}
    return results | {"methods": titled, "dataset_title": results["settings"].get("title") or results["dataset"]}


def _table(documents: list[Results], spread: Spread, meaning: str) -> Table:
    documents = list(map(_as_papers_write_them, documents))
    first_with = {name: next(d for d in documents if name in d["methods"]) for d in documents for name in d["methods"]}

    def cell(results: Results, name: str, metric: str) -> str:
        if not (method := results["methods"].get(name)):
            return ""
        text = number(method[metric]) + spread(method, metric)
        return Bold(text) if results["winner"][metric] == name else text

    names = sorted(first_with, key=lambda name: first_with[name]["methods"][name]["method"] in UPPER_BOUNDS)
    counts = sorted({len(each["runs"]) for results in documents for each in results["methods"].values()})
    basis = f"Each figure is a mean over {' or '.join(map(str, counts))} seeds, {meaning}."
    return Table(
        "Accuracy on test clips",
        ["Method", *(metric.upper() for _ in documents for metric in METRICS)],
        [[label(first_with[name], name), *(cell(d, name, m) for d in documents for m in METRICS)] for name in names],
        [
            ACCURACIES,
            f"{basis} {BOLD}"
            if counts != [1]
            else "Each figure is of one seed, and any interval covers the test clips.",
            *tuning_notes(documents),
            *dict.fromkeys(f"{results['dataset_title']}: {note}" for results in documents for note in results["notes"]),
        ],
        ["", *(f"{d['dataset_title']}, {counted(d['phases'], 'increment')}" for d in documents for _ in METRICS)],
    )


def deviations_table(documents: list[Results]) -> Table:
    return _table(documents, _deviation, "± their sample standard deviation")


def intervals_table(documents: list[Results]) -> Table:
    return _table(documents, _interval, "with its 95% interval over the seeds and the test clips")
