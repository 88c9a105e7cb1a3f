"""The table of one results document."""

from typing import Any

from avlearn.confidence import rounded_outwards
from avlearn.config.methods.registry import UPPER_BOUNDS
from avlearn.report.table import Bold, Table
from avlearn.report.tuning import tuning_notes

Results = dict[str, Any]
ACCURACIES = (
    "AIA (average incremental accuracy) is the mean of the accuracies after each phase, and FIA (final incremental "
    "accuracy) is the last of them. Both are percentages, and higher is better."
)
OTHER_COLUMNS = (
    "Top-5 is FIA with five guesses allowed. Lower is better for Forgetting (points lost on earlier classes), "
    "Train (time spent learning) and Kept (what must be stored to learn more)."
)


def number(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def span(interval: list[float | None], digits: int = 1) -> str:
    low, high = interval
    if low is None or high is None:
        return ""
    return " to ".join(number(end, digits) for end in rounded_outwards((low, high), digits))


def score(results: Results, name: str, metric: str) -> str:
    text = number(results["methods"][name][metric])
    return Bold(text) if results["winner"][metric] == name else text


def label(results: Results, name: str) -> str:
    method = results["methods"][name]
    return (method.get("title") or name) + " (upper bound)" * (method["method"] in UPPER_BOUNDS)


def reading_notes(results: Results, terms: str = ACCURACIES) -> list[str]:
    seeds, clips = len(next(iter(results["methods"].values()))["runs"]), results["clips"]
    if seeds == 1:
        basis = f"One seed on {clips['test']} test clips: 95% intervals cover the clips only, and no winner is marked."
    else:
        basis = (
            f"Mean of {seeds} seeds on {clips['test']} test clips, with 95% intervals over both. "
            "A figure is in bold only if it beats every other incremental method's on the same clips, beyond chance."
        )
    skipped = [f"Clips left out: {clips['skipped']}. {results['dataset']}_data.md says which and why."]
    return [terms, basis, *(skipped if clips["skipped"] else []), *tuning_notes([results]), *results["notes"]]


def summary_table(results: Results) -> Table:
    rows = [
        [
            label(results, name),
            *(cell for m in ("aia", "fia") for cell in (score(results, name, m), span(method[f"{m}_interval"]))),
            number(method["top5"][-1]),
            number(method["forgetting"]),
            number(method["seconds"]),
            number(method["bytes_kept"] / 1e6),
        ]
        for name, method in results["methods"].items()
    ]
    return Table(
        "{dataset}: {classes[0]} base classes and {phases} increments".format(**results),
        ["Method", "AIA", "AIA interval", "FIA", "FIA interval", "Top-5", "Forgetting", "Train (s)", "Kept (MB)"],
        rows,
        reading_notes(results, f"{ACCURACIES} {OTHER_COLUMNS}"),
    )
