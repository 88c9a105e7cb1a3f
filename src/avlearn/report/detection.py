"""A detection system's results document, table, precision-recall curves and TREC files."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from avlearn.confidence import rounded_outwards
from avlearn.detection.ranking import average_precision, interval, precision_recall
from avlearn.detection.system import System
from avlearn.files import atomic, write_text
from avlearn.report.figures import figure, series_style
from avlearn.report.metrics import plain
from avlearn.report.results import FORMAT, backbone_caveats, clip_counts, versions
from avlearn.report.summary import Results, number, span
from avlearn.report.table import Bold, Table


def collect(system: System, note: str) -> Results:
    view, has_sound = system.view, system.view.column("has_sound")
    tested = view.splits == "test"

    def summary(name: str) -> dict[str, Any]:
        rows, run = system.test_ranking(name)[0], system.runs[name]
        relevant = system.is_positive[rows]
        precision, recall = precision_recall(relevant)
        return {
            "ap": average_precision(relevant),
            "ap_interval": rounded_outwards(interval(relevant, view.units[rows]), 4),
            "ap_with_sound": average_precision(relevant[has_sound[rows]]),
            "val_ap": run.validation_ap,
            "weights": {cue.name: weight for cue, weight in zip(system.cues, run.weights, strict=True) if weight},
            "precision": precision,
            "recall": recall,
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
        "ranking": view.column("clip")[system.test_ranking(system.chosen)[0]].tolist(),
        "vocabularies": {
            cue.name: len(arrays["words" if cue.kind == "boaw" else "weights"])
            for cue, arrays in zip(system.cues, system.arrays, strict=True)
            if cue.has_vocabulary
        },
        "costs": {cue.name: arrays["cost"].item() for cue, arrays in zip(system.cues, system.arrays, strict=True)},
        "notes": [*filter(None, [note, system.left_out and left_out]), *backbone_caveats(view)],
        "backbones": view.attrs["backbones"],
        "versions": versions(),
    }


def summary_table(results: Results) -> Table:
    rows = [
        [
            Bold(name) if name == results["chosen"] else name,
            number(run["ap"], 3),
            span(run["ap_interval"], 2),
            number(run["ap_with_sound"], 3),
            number(run["val_ap"], 3),
        ]
        for name, run in results["runs"].items()
    ]
    chance, clips = results["chance"], results["clips"]
    validation = "validation clips" if results["validation"] == "val" else "held-out folds of the training clips"
    notes = [
        f"Average precision on {clips['test']} test clips, {clips['test_with_sound']} of them with sound, and its 95% "
        f"interval over groups. The run in bold was chosen on {validation}.",
        *([f"Clips left out: {clips['skipped']}."] if clips["skipped"] else []),
        *results["notes"],
    ]
    return Table(
        "{dataset}: detecting {positive}".format(**results),
        ["Run", "AP", "Interval", "AP with sound", "Validation AP"],
        [*rows, ["chance", number(chance["ap"], 3), "", number(chance["ap_with_sound"], 3), ""]],
        notes,
    )


def curves(files: list[Path], results: Results) -> None:
    with figure(files, 6.5, 3.4, " ".join(results["notes"])) as canvas:
        axes = canvas.subplots()
        for place, (name, run) in enumerate(results["runs"].items()):
            style: dict[str, Any] = series_style(place) | {
                "markevery": (place / 100, 0.15),
                "linewidth": 0.9,
                "markersize": 3.5,
            }
            if name == results["chosen"]:
                style = {"color": "black", "linewidth": 2, "zorder": 3}
            label = f"{name}{', chosen' * (name == results['chosen'])} ({run['ap']:.2f})"
            axes.plot(run["recall"], run["precision"], label=label, clip_on=False, **style)
        axes.axhline(results["chance"]["ap"], color="0.5", linestyle=":", label="chance")
        axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1))
        axes.set_title("{dataset}: detecting {positive}".format(**results))
        canvas.legend(loc="outside right upper", title="Run (AP)")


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
