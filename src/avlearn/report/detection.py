"""A detection system's results document, table, precision-recall curves and TREC files."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from matplotlib.axes import Axes

from avlearn.confidence import rounded_outwards
from avlearn.detection.ranking import average_precision, interval, precision_recall
from avlearn.detection.system import System
from avlearn.files import atomic, write_text
from avlearn.report.figures import figure, series_style
from avlearn.report.intervals import precision_difference
from avlearn.report.metrics import plain
from avlearn.report.results import FORMAT, backbone_caveats, clip_counts, versions
from avlearn.report.summary import Results, number, span
from avlearn.report.table import Bold, Table

WORST = 6  # of each kind of mistake
ORIGINS = {True: "paper", False: "avlearn", None: "0.2.0"}


def collect(system: System, note: str) -> Results:
    view, has_sound = system.view, system.view.column("has_sound")
    tested, names = view.splits == "test", view.column("clip")

    def summary(name: str) -> dict[str, Any]:
        rows, run = system.test_ranking(name)[0], system.runs[name]
        relevant = system.is_positive[rows]
        precision, recall = precision_recall(relevant)
        return {
            "in_paper": run.in_paper,
            "ap": average_precision(relevant),
            "ap_interval": rounded_outwards(interval(relevant, view.units[rows]), 4),
            "ap_with_sound": average_precision(relevant[has_sound[rows]]),
            "val_ap": run.validation_ap,
            "weights": {cue.name: weight for cue, weight in zip(system.cues, run.weights, strict=True) if weight},
            "precision": precision,
            "recall": recall,
            "mistakes": worst_mistakes(names[rows].tolist(), relevant),
        }

    left_out = f"Left out, as the training clips with sound do not have both labels: {', '.join(system.left_out)}."
    with_sound = system.is_positive[tested & has_sound]
    return {
        "format": FORMAT,
        "dataset": view.attrs["dataset"],
        "positive": system.positive,
        "clips": clip_counts(view) | {"test_with_sound": len(with_sound)},
        "chance": plain(
            {"ap": system.is_positive[tested].mean(), "ap_with_sound": with_sound.mean() if len(with_sound) else None},
            4,
        ),
        "chosen": system.chosen,
        "validation": "val" if (view.splits == "val").any() else "folds",
        "runs": {name: plain(summary(name), 4) for name in system.runs},
        "differences": [plain(_difference(system, name), 4) for name in system.runs if name != system.chosen],
        "ranking": names[system.test_ranking(system.chosen)[0]].tolist(),
        "vocabularies": {
            cue.vocabulary: len(arrays["words" if cue.vocabulary == "boaw" else "weights"])
            for cue, arrays in zip(system.cues, system.arrays, strict=True)
            if cue.vocabulary
        },
        "costs": {cue.name: arrays["cost"].item() for cue, arrays in zip(system.cues, system.arrays, strict=True)},
        "notes": [*filter(None, [note, system.left_out and left_out]), *backbone_caveats(view)],
        "backbones": view.attrs["backbones"],
        "versions": versions(),
    }


def _difference(system: System, name: str) -> dict[str, Any]:
    first, second = (system.test_ranking(run)[0] for run in (system.chosen, name))
    paired = precision_difference(first, second, system.is_positive, system.view.units)
    rounded = {**paired, "interval": rounded_outwards(paired["interval"], 4)}
    return {"first": system.chosen, "second": name, "ap": rounded}


def worst_mistakes(clips: list[str], relevant: np.ndarray) -> list[dict[str, Any]]:
    """Of a ranking: the highest negatives that outrank a positive, then the lowest positives that one outranks."""
    alarms = np.flatnonzero(~relevant & (relevant.cumsum() < relevant.sum()))[:WORST]
    misses = np.flatnonzero(relevant & ((~relevant).cumsum() > 0))[::-1][:WORST]
    return [{"clip": clips[place], "rank": int(place) + 1} for place in (*alarms, *misses)]


def validation_clips(results: Results) -> str:
    return "validation clips" if results["validation"] == "val" else "held-out folds of the training clips"


def origin(run: dict[str, Any]) -> str:
    """Whose method a run is. Version 0.2.0 did not say, and gave some of its own runs the paper's names."""
    return ORIGINS[run.get("in_paper")]


def about_origins(results: Results) -> str:
    if all("in_paper" in run for run in results["runs"].values()):
        return "A run from the paper follows Jin et al. 2015, on the backbones in use. The others are avlearn's own."
    return (
        "These runs are from avlearn 0.2.0, whose boaw, boaw_fv, fusion_equal and fusion_learned are not the paper's. "
        "Run the workflow again to get the paper's."
    )


def summary_table(results: Results) -> Table:
    rows = [
        [
            Bold(name) if name == results["chosen"] else name,
            origin(run),
            number(run["ap"], 3),
            span(run["ap_interval"], 2),
            number(run["ap_with_sound"], 3),
            number(run["val_ap"], 3),
        ]
        for name, run in results["runs"].items()
    ]
    chance, clips = results["chance"], results["clips"]
    notes = [
        f"A run is one way to rank the clips. AP (average precision) is 1 if every clip of {results['positive']} comes "
        "first, and higher is better. The row for chance is what a random order would score.",
        about_origins(results),
        f"AP and its 95% interval are from {clips['test']} test clips, and AP with sound from the "
        f"{clips['test_with_sound']} that have sound. The run in bold was chosen for its Validation AP, on "
        f"{validation_clips(results)}.",
        *([f"Clips left out: {clips['skipped']}."] if clips["skipped"] else []),
        *results["notes"],
    ]
    return Table(
        "{dataset}: detecting {positive}".format(**results),
        ["Run", "From", "AP", "Interval", "AP with sound", "Validation AP"],
        [*rows, ["chance", "", number(chance["ap"], 3), "", number(chance["ap_with_sound"], 3), ""]],
        notes,
    )


def curves(files: list[Path], results: Results) -> None:
    """A panel for the paper's runs, and one for avlearn's."""
    panels = {
        title: own
        for title, in_paper in (("The paper's runs", True), ("avlearn's own runs", False))
        if (own := [name for name, run in results["runs"].items() if run["in_paper"] == in_paper])
    }
    heights = [max(2.6, 0.9 + 0.17 * len(names)) for names in panels.values()]  # room for the legend
    with figure(files, 6.5, 0.3 + sum(heights), " ".join(results["notes"])) as canvas:
        canvas.suptitle("{dataset}: detecting {positive}".format(**results), fontsize=9)
        grid = canvas.subplots(len(panels), squeeze=False, height_ratios=heights)
        for (axes,), (title, names) in zip(grid, panels.items(), strict=True):
            _draw_curves(axes, results, names)
            axes.set(title=title, xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1))
            axes.legend(loc="upper left", bbox_to_anchor=(1.02, 1.1), title="Run (AP)", alignment="left")


def _draw_curves(axes: Axes, results: Results, names: list[str]) -> None:
    for place, name in enumerate(names):
        run, is_chosen = results["runs"][name], name == results["chosen"]
        style: dict[str, Any] = {"markevery": (place / 100, 0.15), "linewidth": 0.9, "markersize": 3.5}
        style = series_style(place) | style
        if is_chosen:
            style = {"color": "black", "linewidth": 2, "zorder": 3}
        label = f"{name}{', chosen' * is_chosen} ({run['ap']:.2f})"
        axes.plot(run["recall"], run["precision"], label=label, clip_on=False, **style)
    axes.axhline(results["chance"]["ap"], color="0.5", linestyle=":", label="chance")


def write_trec(folder: Path, system: System) -> None:
    """`qrels.txt`, and a `<run>.txt` for each run. Names are percent-encoded, as spaces separate the fields."""
    topic, names = quote(system.positive), [quote(name) for name in system.view.column("clip").tolist()]
    with atomic(folder) as scratch:
        for run in system.runs:
            rows, scores = system.test_ranking(run)
            lines = (
                f"{topic} Q0 {names[row]} {rank} {score:.9g} {run}\n"
                for rank, (row, score) in enumerate(zip(rows, _untied(scores), strict=True), 1)
            )
            write_text(scratch / f"{run}.txt", "".join(lines))
        judged = (f"{topic} 0 {names[row]} {int(system.is_positive[row])}\n" for row in sorted(rows))
        write_text(scratch / "qrels.txt", "".join(judged))


def _untied(descending: np.ndarray) -> np.ndarray:
    """trec_eval reads scores as float32 and breaks ties by name, which often gives the label away."""
    scores = descending.astype(np.float32)
    for k in range(1, len(scores)):
        scores[k] = min(scores[k], scores[k - 1] - np.spacing(max(abs(scores[k - 1]), np.float32(1))))
    return scores
