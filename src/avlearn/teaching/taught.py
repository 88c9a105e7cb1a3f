"""A model's list of the clips that it has been taught. A clip's key is its file's digest and its span."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

BACKGROUND = ""  # the label of footage in which no class happens, which no class can have
Taught = dict[str, list[str]]  # by label, the keys


def taught_as(clip_id: str) -> str:
    """A clip's id without the decoder's revision, so that a model still knows the clip after an upgrade."""
    return clip_id.partition("#r=")[0]


def with_clips(taught: Taught, labelled_ids: Iterable[tuple[str, str]]) -> Taught:
    longer = {label: list(keys) for label, keys in taught.items()}
    for label, clip_id in labelled_ids:
        longer.setdefault(label, []).append(taught_as(clip_id))
    return longer


def in_words(label: str) -> str:
    return f"'{label}'" if label != BACKGROUND else "background"


class TaughtClip(NamedTuple):
    key: str
    label: str
    start: float
    end: float | None

    def overlap(self, start: float, end: float | None) -> float:
        """In seconds, and negative if they lie apart."""
        return min(self.end or math.inf, end or math.inf) - max(self.start, start)

    def is_within(self, start: float, end: float | None) -> bool:
        return start <= self.start + 0.01 and (self.end or math.inf) <= (end or math.inf) + 0.01


def by_file(taught: Taught) -> dict[str, list[TaughtClip]]:
    """By their files' digests."""
    clips = defaultdict(list)
    for label, keys in taught.items():
        for key in keys:
            content, _, span = key.partition("#t=")
            start, _, end = span.partition(",")
            clips[content].append(TaughtClip(key, label, float(start or 0), float(end) if end else None))
    return clips
