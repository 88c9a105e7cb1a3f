"""Scoring the events that a model finds against a table of the true ones."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from avlearn.datasets.clip import Clip
from avlearn.datasets.listing import check_spellings, files_at, list_dataset
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction
from avlearn.media.grid import Source
from avlearn.report.classification import Figures, percentage
from avlearn.teaching.finding import Event, find_events
from avlearn.teaching.loading import Predictor, check_knows_unknown
from avlearn.teaching.model import Model
from avlearn.teaching.stretches import GAP_SECONDS
from avlearn.teaching.taught import by_file

log = logging.getLogger(__name__)

OVERLAPS = (0.3, 0.5, 0.7)


class Span(NamedTuple):
    start: float
    end: float
    label: str


def joined(spans: Iterable[Span]) -> list[Span]:
    """Those of one label that touch, or nearly, are one event, as they would be if they were found."""
    events: list[Span] = []
    for span in sorted(spans, key=lambda each: (each.label, each.start)):
        if events and events[-1].label == span.label and span.start - events[-1].end <= GAP_SECONDS:
            events[-1] = events[-1]._replace(end=max(events[-1].end, span.end))
        else:
            events.append(span)
    return events


def _shared(first: list[Span], second: list[Span]) -> np.ndarray:
    """[first, second], in seconds."""
    a, b = (np.array([span[:2] for span in own]).reshape(-1, 2) for own in (first, second))
    return np.asarray((np.minimum.outer(a[:, 1], b[:, 1]) - np.maximum.outer(a[:, 0], b[:, 0])).clip(min=0))


def matches(found: list[Span], true: list[Span], overlap: float) -> list[str]:
    """The labels of the pairs that overlap enough. The closest pairs go first, and no event is in two."""
    shared, lengths = _shared(found, true), [[span.end - span.start for span in own] for own in (found, true)]
    ratios = shared / (np.add.outer(*lengths) - shared)
    used_found, used_true, labels = set(), set(), []
    for row, column in sorted(np.argwhere(ratios >= overlap - 1e-9).tolist(), key=lambda pair: -ratios[tuple(pair)]):
        if found[row].label == true[column].label and row not in used_found and column not in used_true:
            used_found.add(row)
            used_true.add(column)
            labels.append(true[column].label)
    return labels


def _covered(spans: list[Span]) -> float:
    seconds = reached = 0.0
    for start, end, _ in sorted(spans):
        seconds, reached = seconds + max(0, end - max(start, reached)), max(reached, end)
    return seconds


def _rows_by_video(data: Path, classes: list[str]) -> dict[str, list[Clip]]:
    files = files_at(data)
    listing, rows = list_dataset(files, classes), defaultdict(list)
    check_spellings({*classes, *(clip.label for clip in listing.clips)})
    for clip in listing.missing:
        raise UserError(f"{files.folder / clip.path} is listed, but there is no such file.")
    tested = {clip.path for clip in listing.clips if clip.split == "test"}
    for clip in listing.clips:
        if not tested or clip.path in tested:
            rows[str(files.folder / clip.path)].append(clip)
    return rows


def score_events(model: Predictor, data: Path, threshold: float | None, extraction: CachedExtraction) -> Figures:
    """Rows with labels that the model does not know stand for footage in which nothing is to be found."""
    check_knows_unknown(model)
    classes, taught = (
        (model.classes, by_file(model.taught)) if isinstance(model, Model) else ([model.description.positive], {})
    )
    rows, found = _rows_by_video(data, classes), list[Span]()
    right, true_counts, found_counts = {overlap: Counter[str]() for overlap in OVERLAPS}, Counter[str](), Counter[str]()
    seconds, quiet, false_alarms, left_out = 0.0, 0.0, 0, Counter[str]()
    for item in find_events(model, list(map(Source, rows)), extraction, threshold, None):
        if isinstance(item, Event):
            found.append(Span(item.start, item.end, item.label))
            continue
        own, found = found, []
        listed = [clip for clip in rows[item.source.path] if clip.label in classes]
        if item.error:
            log.warning("Skipping %s: %s.", item.source.path, item.error)
            left_out["unreadable"] += len(listed)
            continue
        true = joined(Span(clip.start, clip.end or item.seconds, clip.label) for clip in listed)
        seen = [Span(clip.start, clip.end or item.seconds, "") for clip in taught.get(item.content, [])]
        is_seen = _shared(true, seen).sum(1) > 0.01
        seen += [span for span, was in zip(true, is_seen, strict=True) if was]
        true = [span for span, was in zip(true, is_seen, strict=True) if not was]
        own = [
            s for s, time in zip(own, _shared(own, seen).max(1, initial=0), strict=True) if time < (s.end - s.start) / 2
        ]
        left_out["taught"] += int(is_seen.sum())
        seconds, quiet = seconds + item.seconds, quiet + max(0, item.seconds - _covered([*true, *seen]))
        # A false alarm lies mostly where no known class happens.
        false_alarms += sum(
            time < (s.end - s.start) / 2 for s, time in zip(own, _shared(own, true).sum(1), strict=True)
        )
        true_counts.update(span.label for span in true)
        found_counts.update(span.label for span in own)
        for overlap in OVERLAPS:
            right[overlap].update(matches(own, true, overlap))
    if not seconds:
        raise UserError(f"None of the videos of {data} can be read.")

    def shares(hits: int, answers: int, events: int) -> Figures:
        return {"precision": percentage(hits, answers), "recall": percentage(hits, events)}

    events, answers = true_counts.total(), found_counts.total()
    return {
        "events": events,
        "found": answers,
        "hours": seconds / 3600,
        "left_out": {cause: left_out[cause] for cause in ("taught", "unreadable")},
        "overlaps": [
            {
                "overlap": overlap,
                "f1": percentage(2 * own.total(), events + answers) / 100,
                **shares(own.total(), answers, events),
            }
            for overlap, own in right.items()
        ],
        "classes": [
            {
                "label": label,
                "events": true_counts[label],
                **shares(right[OVERLAPS[0]][label], found_counts[label], true_counts[label]),
            }
            for label in classes
        ],
        "quiet_hours": quiet / 3600,
        "false_alarms": int(false_alarms),
        "false_alarms_an_hour": 3600 * false_alarms / quiet if quiet else np.nan,
        "notes": [],
    }
