"""The page's part on a dataset's clips: how many, which were left out, and how they lie."""

from dataclasses import dataclass
from typing import Any

from avlearn.phrases import counted, listed
from avlearn.report import data_report
from avlearn.report.feature_map import map_points
from avlearn.report.metrics import plain
from avlearn.report.page.parts import Grid
from avlearn.store.view import FeatureView

MEANINGS = {
    "Train": "Clips that the methods learn from.",
    "Validation": "Clips that are held back for making choices.",
    "Test": "Clips that are held back for the scores on this page.",
    "Without sound": "Clips among those three that have only a picture.",
    "Missing": "The dataset lists these clips, but their files were not found.",
    "Unreadable": "These files could not be read as clips.",
    "Duplicates removed": "These clips repeat another.",
    "Leaks removed": "These clips also appear among those held back, so they would have flattered the scores.",
    "Files that were passed over": "These files lay in the dataset's folder, but were not taken for clips.",
}
LEFT_OUT = (*data_report.CAUSES.values(), "Files that were passed over")
CAUSE_WORDS = {"unreadable": "unreadable", "missing": "missing", "duplicate": "duplicated", "leak": "leaked"}


@dataclass
class Data:
    name: str
    clips: dict[str, int]
    classes: list[str]
    skipped: str  # a sentence, or nothing if every clip was used
    left_out: list[tuple[Grid, str]]  # with what each list means
    listings: list[Grid]
    map: dict[str, Any]


def describe(view: FeatureView, report: dict[str, Any]) -> Data:
    counts, *tables = data_report.tables(report)
    counts.title = "Clips in each class"
    left_out, listings = [], [Grid.of(counts, MEANINGS)]
    for table in tables:
        if (subject := table.title.partition(":")[0]) in LEFT_OUT:
            left_out.append((Grid.of(table), MEANINGS[subject]))
        else:
            listings.append(Grid.of(table))
    named, rows, points = map_points(view)
    chart = {"named": named, "labels": view.labels[rows].tolist(), "points": plain(points)}
    classes = list(report["classes"])
    return Data(report["dataset"], report["clips"], classes, _skipped(report["clips"]), left_out, listings, chart)


def _skipped(clips: dict[str, int]) -> str:
    if not (total := sum(clips[cause] for cause in CAUSE_WORDS)):
        return ""
    causes = listed(f"{clips[cause]:,} {word}" for cause, word in CAUSE_WORDS.items() if clips[cause])
    return f"{counted(total, 'clip')} {'was' if total == 1 else 'were'} skipped: {causes}."
