"""Sliding a detector over a video, holding the features of one window at a time."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from avlearn.extractors.timelines import joined
from avlearn.media.grid import SNIPPETS, Record
from avlearn.teaching.detector import Detector


class Span(NamedTuple):
    start: float
    end: float
    score: float  # the probability of the positive label


def scan(detector: Detector, pieces: Iterable[Record], length: int) -> Iterator[Span]:
    """Windows of `length` seconds that overlap by half, each scored as a clip. Unreadable stretches have none."""
    for is_readable, stretch in groupby(enumerate(pieces), lambda pair: "error" not in pair[1]):
        if is_readable:
            yield from _scan_stretch(detector, stretch, length)


def _scan_stretch(detector: Detector, pieces: Iterable[tuple[int, Record]], length: int) -> Iterator[Span]:
    held: dict[int, Record] = {}  # by their starts
    start, end, scored = -1, 0.0, 0.0

    def window(stop: float) -> Span:
        first = min(held)
        record = joined([piece for begins, piece in held.items() if begins < stop])
        timelines = {
            b.name: record[b.id][
                min((start - first) * b.rate, len(record[b.id]) - 1) : (start + length - first) * b.rate
            ]
            for b in detector.description.backbones
        }
        return Span(start, stop, detector.probability(timelines, record["has_sound"]))

    for number, piece in pieces:
        held[number * SNIPPETS] = piece
        start, end = number * SNIPPETS if start < 0 else start, number * SNIPPETS + piece["seconds"]
        while start + length <= end:
            yield window(scored := start + length)
            start += max(1, length // 2)
            held = {begins: kept for begins, kept in held.items() if begins + SNIPPETS > start}
    if not scored or end - scored >= 0.5:
        yield window(end)


def segments(timeline: list[Span], threshold: float) -> list[Span]:
    """The stretches that windows at or above `threshold` cover, each with its highest score."""
    found: list[Span] = []
    for span in (span for span in timeline if span.score >= threshold):
        if found and span.start <= found[-1].end:
            found[-1] = Span(found[-1].start, span.end, max(found[-1].score, span.score))
        else:
            found.append(span)
    return found
