"""Splitting clips so that nothing related lies on both sides."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate

from avlearn.config.schema import Split
from avlearn.datasets.clip import SPLITS, Clip
from avlearn.hashing import digest
from avlearn.units import unit_numbers


def make_split(clips: list[Clip], shares: Split) -> list[Clip]:
    """A seeded, stratified split that depends on the clips' content, not on their names or order."""
    return _deal(clips, {"test": shares.test, "val": shares.val}, shares.seed)


def with_validation(clips: list[Clip], shares: Split) -> list[Clip]:
    """A given split, with `shares.val` of its training clips held out. The test clips have no say in which."""
    training = [clip for clip in clips if clip.split == "train"]
    return _deal(training, {"val": shares.val}, shares.seed) + [clip for clip in clips if clip.split != "train"]


def _deal(clips: list[Clip], shares: dict[str, float], seed: int) -> list[Clip]:
    """Give each split its share of every class, and leave the rest for training.

    Related clips move together. They all start in train, and in seeded order move to each split in turn,
    whenever that brings their classes nearer to the wanted counts.
    """
    sizes = Counter(clip.label for clip in clips)
    in_train = sizes.copy()
    remaining = sorted(_related(clips), key=lambda unit: digest(seed, min(clip.id for clip in unit)))
    placed = []
    for split, share in shares.items():
        if not share:
            continue
        lacking = {label: max(1, round(share * size)) for label, size in sizes.items()}
        represented: set[str] = set()
        # The second pass finds clips for classes whose groups are all too large for the first.
        for any_size in (False, True):
            kept = []
            for unit in remaining:
                counts = Counter(clip.label for clip in unit)
                if any_size:
                    wanted = not counts.keys() <= represented
                else:
                    wanted = sum(n * (2 * lacking[label] - n) for label, n in counts.items()) > 0
                if wanted and all(n < in_train[label] for label, n in counts.items()):
                    placed += [clip._replace(split=split) for clip in unit]
                    represented.update(counts)
                    for label, n in counts.items():
                        lacking[label] -= n
                        in_train[label] -= n
                else:
                    kept.append(unit)
            remaining = kept
    return placed + [clip._replace(split="train") for unit in remaining for clip in unit]


def clip_units(clips: list[Clip]) -> list[int]:
    """Equal numbers for clips joined by a group, a file or footage, directly or through others."""
    return unit_numbers(*([getattr(clip, key) for clip in clips] for key in ("content", "group", "footage")))


def _related(clips: list[Clip]) -> list[list[Clip]]:
    units = defaultdict(list)
    for clip, unit in zip(clips, clip_units(clips), strict=True):
        units[unit].append(clip)
    return list(units.values())


def _end(clip: Clip) -> float:
    return clip.end or math.inf


def _later(first: Clip, second: Clip) -> Clip:
    return max(first, second, key=_end)


def find_leaks(clips: list[Clip], copies: Iterable[tuple[Clip, Clip]] = ()) -> dict[int, str]:
    """In a given split, by position: the clips that share some of their content with a clip of a later split.

    `copies` are pairs of clips that show the same footage in different files.
    """
    by_content, leaks = defaultdict(list), {}
    for pair in copies:
        clip, twin = sorted(pair, key=lambda each: SPLITS.index(each.split))
        if clip.split != twin.split:
            leaks[clip] = f"it shares footage with the {twin.split} clip {twin.name}"
    for clip in clips:
        by_content[clip.content].append(clip)
    for own in (own for own in by_content.values() if len(own) > 1):
        for split, earlier in (("val", ("train",)), ("test", ("train", "val"))):
            held = sorted((clip for clip in own if clip.split == split), key=lambda clip: clip.start)
            furthest = list(accumulate(held, _later))
            for clip in (clip for clip in own if clip.split in earlier):
                begun = bisect_left(held, _end(clip), key=lambda other: other.start)
                if begun and _end(twin := furthest[begun - 1]) > clip.start:
                    leaks[clip] = f"{'a copy of' if twin.id == clip.id else 'it overlaps'} the {split} clip {twin.name}"
    return {k: leaks[clip] for k, clip in enumerate(clips) if clip in leaks} if leaks else {}


def find_duplicates(clips: list[Clip]) -> dict[int, str]:
    """By position: the clips that repeat an earlier one's content, span, label and split."""
    firsts: dict[tuple[str, str, str], int] = {}
    return {
        k: f"a copy of {clips[first].name}"
        for k, clip in enumerate(clips)
        if (first := firsts.setdefault((clip.id, clip.label, clip.split), k)) != k
    }
