"""The data report: what will be trained on, what was left out, and whether that is fit to go on with."""

from collections import Counter, defaultdict
from typing import Any

from avlearn.datasets.clip import SPLITS, printable
from avlearn.datasets.index import Index, LeftOut
from avlearn.report.results import FORMAT
from avlearn.report.table import Table
from avlearn.store.view import FeatureView

LISTED = 200
CAUSES = {"missing": "Missing", "unreadable": "Unreadable", "duplicate": "Duplicates removed", "leak": "Leaks removed"}


def collect(index: Index, view: FeatureView, max_unreadable: float) -> dict[str, Any]:
    names, skipped, stored = view.column("clip").tolist(), view.attrs["skipped"], set(view.column("id").tolist())
    left_out = index.left_out + [
        LeftOut(clip.name, clip.label, "unreadable", skipped[clip.name])
        for clip in index.clips
        if clip.id not in stored
    ]
    labels, silent = view.labels.tolist(), ~view.column("has_sound")
    counts = Counter(zip(labels, view.splits.tolist(), strict=True))
    counts.update((entry.label, entry.cause) for entry in left_out)
    counts.update((label, "without_sound") for label in view.labels[silent].tolist())
    columns = [*SPLITS, "without_sound", *CAUSES]
    classes = {label: {key: counts[label, key] for key in columns} for label in sorted({key[0] for key in counts})}

    labels_of, splits_of = defaultdict(set), defaultdict(set)
    for clip in index.clips:
        labels_of[clip.id].add(clip.label)
        splits_of[clip.group].add(clip.split)
    shares = view.column("decoded_share").tolist()
    report = {
        "format": FORMAT,
        "dataset": view.attrs["dataset"],
        "clips": {key: sum(own[key] for own in classes.values()) for key in columns},
        "classes": classes,
        "left_out": [entry._asdict() for entry in left_out],
        "without_sound": [name for name, is_silent in zip(names, silent, strict=True) if is_silent],
        "partly_decoded": {name: round(share, 3) for name, share in zip(names, shares, strict=True) if share < 1},
        "several_labels": {
            clip.name: sorted(labels_of[clip.id]) for clip in index.clips if len(labels_of[clip.id]) > 1
        },
        "groups_across_splits": sorted(group for group, splits in splits_of.items() if group and len(splits) > 1),
        "passed_over": {printable(path): reason for path, reason in index.passed_over.items()},
        "notes": list(map(printable, index.notes)),
        "grouped": _grouped(index),
        "suspects": _suspects(index),
    }
    return report | {"problems": _problems(report, max_unreadable)}


def _grouped(index: Index) -> list[dict[str, list[str]]]:
    """The sets of clips that were found to belong together, the largest first."""
    clips, evidence = defaultdict(list), defaultdict(set)
    for clip in index.clips:
        clips[clip.footage].append(clip)
    footage_of = {clip.name: clip.footage for clip in index.clips}
    for name, _, what in index.kin:
        evidence[footage_of[name]].add(what)
    return [
        {
            "clips": sorted({clip.name for clip in clips[key]}),
            "splits": [split for split in SPLITS if any(clip.split == split for clip in clips[key])],
            "evidence": sorted(evidence[key]),
        }
        for key in sorted(evidence, key=lambda key: -len(clips[key]))
    ]


def _suspects(index: Index) -> list[dict[str, str]]:
    """The pairs of those that a given split divides."""
    split_of = {clip.name: clip.split for clip in index.clips}
    pairs = ((*sorted(names, key=lambda name: SPLITS.index(split_of[name])), what) for *names, what in index.kin)
    return [
        {"clip": clip, "split": split_of[clip], "other": other, "other_split": split_of[other], "evidence": what}
        for clip, other, what in pairs
        if split_of[clip] != split_of[other]
    ]


def _problems(report: dict[str, Any], max_unreadable: float) -> list[str]:
    """Missing files count for neither, so that a partial copy works."""
    problems, clips = [], report["clips"]
    files = clips["unreadable"] + sum(clips[split] for split in SPLITS)
    if clips["unreadable"] > max_unreadable * files:
        example = next(entry for entry in report["left_out"] if entry["cause"] == "unreadable")
        problems.append(
            f"{clips['unreadable']} of {files} clips are unreadable, over `max_unreadable` ({max_unreadable:g}). "
            f"For one, {example['name']}: {example['reason']}. Replace or remove them, or raise that setting."
        )
    untrained = [
        label for label, own in report["classes"].items() if not own["train"] and sum(own.values()) > own["missing"]
    ]
    if untrained:
        more = f" and {len(untrained) - 10} more" if len(untrained) > 10 else ""
        names = ", ".join(untrained[:10]) + more
        problems.append(f"These classes have no readable training clips: {names}. Add some, or remove the classes.")
    return problems


def tables(report: dict[str, Any]) -> list[Table]:
    def listing(title: str, header: list[str], rows: list[list[str]]) -> list[Table]:
        more = [f"And {len(rows) - LISTED} more, which are in {report['dataset']}_data.json."] * (len(rows) > LISTED)
        return [Table(f"{title}: {len(rows)}", header, rows[:LISTED], more)] if rows else []

    present = {label: own for label, own in report["classes"].items() if sum(own.values()) > own["missing"]}
    absent = len(report["classes"]) - len(present)
    counts = Table(
        f"{report['dataset']}: clips in {len(present)} classes",
        ["Class", "Train", "Validation", "Test", "Without sound", *CAUSES.values()],
        [[label, *map(str, own.values())] for label, own in [("(all)", report["clips"]), *present.items()]],
        [f"Listed classes that have no file at all, and are left out: {absent}."] * bool(absent)
        + report.get("notes", []),
    )
    made = [counts]
    for cause in ("unreadable", "leak", "duplicate", "missing"):
        rows = [
            [entry["name"], entry["label"], entry["reason"]] for entry in report["left_out"] if entry["cause"] == cause
        ]
        made += listing(CAUSES[cause], ["Clip", "Class", "Reason"], rows)
    return [
        *made,
        *listing(
            "Files that were passed over", ["File", "Reason"], list(map(list, report.get("passed_over", {}).items()))
        ),
        *listing(
            "Suspected leaks that the given split keeps",
            ["Clip", "Split", "Other clip", "Its split", "They show"],
            [list(suspect.values()) for suspect in report.get("suspects", [])],
        ),
        *listing(
            "Sets of clips that count as one",
            ["Clips", "Split", "They show"],
            [["; ".join(values) for values in each.values()] for each in report.get("grouped", [])],
        ),
        *listing(
            "Damaged, but used",
            ["Clip", "Share decoded"],
            [[k, f"{v:.3f}"] for k, v in report["partly_decoded"].items()],
        ),
        *listing(
            "Under several labels", ["Clip", "Labels"], [[k, "; ".join(v)] for k, v in report["several_labels"].items()]
        ),
        *listing(
            "Groups that the given split divides", ["Group"], [[group] for group in report["groups_across_splits"]]
        ),
        *listing("Without sound", ["Clip"], [[name] for name in report["without_sound"]]),
    ]
