"""A few bits by which a model knows copies of the clips that it was taught. No picture can be made from them.

A sketch has the signs of random projections of a clip's strongest movements, with their times, and of its colours.
A copy has the same movements at the same intervals. What stands still is no part of a movement, so a fixed camera's
clips do not match.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from hashlib import shake_256

import numpy as np

from avlearn.footage.comparison import SAMPLED_TICKS
from avlearn.footage.fingerprint import EDGES, GREY_EDGES, HEAD_TICKS, SCENES, Fingerprint, edges, gradients

KEYS, BITS = SCENES, 256
SPAN_TICKS, APART_TICKS = 3, 2  # of a movement, and between those of a sketch
STILL = 1.0  # the least root-mean-square change, in grey levels, that is a movement
# An agreement is the share of bits that are equal, less the share that differ. This is the mean that a copy needs,
# by how many of the sketch's movements fall within it. Fewer agree by chance more easily.
AGREEMENTS = {1: 0.9, 2: 0.8, 3: 0.7, 5: 0.62}
COLOURS_AGREE = 0.45
BLOCK_SKETCHES = 4096


@cache
def _projection(width: int) -> np.ndarray:
    """From a hash, as saved sketches must mean the same under every release of NumPy."""
    bits = np.unpackbits(np.frombuffer(shake_256(b"sketch").digest(width * BITS // 8), np.uint8))
    return bits.reshape(width, BITS).astype(np.float32) * 2 - 1


def _bits(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows @ _projection(rows.shape[1]) > 0)


def _signs(bits: np.ndarray) -> np.ndarray:
    return np.asarray(bits.astype(np.int8) * 2 - 1)


def _colours(clip: Fingerprint) -> np.ndarray:
    """Bits for each of its scenes. There are none if it is grey, or too long for those to show all its colours."""
    says_enough = clip.scenes[:, GREY_EDGES:EDGES].any() and clip.ticks[-1] <= SAMPLED_TICKS
    return _bits(clip.scenes[: KEYS * bool(says_enough), EDGES:].astype(np.float32))


def _movements(clip: Fingerprint) -> tuple[np.ndarray, np.ndarray]:
    """A row for each tick of the clip's start, and their sizes. If nothing moves, its picture is the only row."""
    steps = gradients(clip.thumbnails[clip.ticks < HEAD_TICKS])
    changes = steps[SPAN_TICKS:] - steps[:-SPAN_TICKS]
    if (sizes := np.sqrt(np.square(changes).mean(1))).max(initial=0) > STILL:
        return changes, sizes
    picture = edges(clip.thumbnails[:1])
    return picture, np.where(picture.any(1), np.inf, 0)


def sketch(clip: Fingerprint) -> np.ndarray:
    """uint8 [KEYS, columns]: a movement's tick, counted from 1, its bits, and a scene's. What is unused is zero."""
    (changes, sizes), chosen = _movements(clip), list[int]()
    for row in np.argsort(-sizes, kind="stable").tolist():
        if len(chosen) < KEYS and sizes[row] > STILL and all(abs(row - other) >= APART_TICKS for other in chosen):
            chosen.append(row)
    moving = np.column_stack([np.add(chosen, 1), np.packbits(_bits(changes[chosen]), axis=1)])
    parts = (moving, np.packbits(_colours(clip), axis=1))
    return np.hstack([np.pad(part, [(0, KEYS - len(part)), (0, 0)]) for part in parts]).astype(np.uint8)


def _colours_differ(own: np.ndarray, sketched: np.ndarray) -> bool:
    sketched = sketched[sketched.any(1)]
    return bool(len(own) and len(sketched)) and (_signs(own) / BITS @ _signs(sketched).T).max() < COLOURS_AGREE


def _best_agreements(agreements: np.ndarray, ticks: np.ndarray) -> dict[int, float]:
    """At any one offset in time, by how many keys are then in the clip. `agreements` is [keys, its half ticks]."""
    length = agreements.shape[1]
    places = 2 * ticks[:, None] + np.arange(-2 * ticks.max(), length)
    inside = (places >= 0) & (places < length)
    counts = inside.sum(0)
    means = (np.take_along_axis(agreements, places.clip(0, length - 1), 1) * inside).sum(0) / counts.clip(1)
    return {least: means[counts >= least].max(initial=0) for least in AGREEMENTS}


def margins(clips: Sequence[Fingerprint], sketches: np.ndarray) -> Iterator[float]:
    """For each clip, how far its best match among the sketches is above what a copy needs."""
    ticks, (moving, colours) = sketches[:, :, 0].astype(int), np.split(np.unpackbits(sketches[:, :, 1:], axis=2), 2, 2)
    bits = _signs(moving)
    for clip in clips:
        changes, best = _movements(clip)[0], -1.0
        # With those between ticks, as a cut can begin anywhere.
        changes = np.insert(changes, range(1, len(changes)), changes[1:] + changes[:-1], axis=0)
        keys = _signs(_bits(changes)).T.astype(np.float32) / BITS
        for first in range(0, len(bits) if len(changes) else 0, BLOCK_SKETCHES):
            block = bits[first : first + BLOCK_SKETCHES]
            agreements = (block.reshape(-1, BITS).astype(np.float32) @ keys).reshape(len(block), KEYS, -1)
            for row in np.flatnonzero(agreements.max((1, 2)) > min(AGREEMENTS.values())):
                if (used := ticks[first + row] > 0).any() and not _colours_differ(_colours(clip), colours[first + row]):
                    found = _best_agreements(agreements[row, used], ticks[first + row, used])
                    best = max(best, *(found[least] - needed for least, needed in AGREEMENTS.items()))
        yield best
