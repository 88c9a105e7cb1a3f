"""How much two clips' fingerprints have in common."""

from enum import IntEnum

import numpy as np

from avlearn.footage.fingerprint import EDGES, GREY_EDGES, HEAD_TICKS, Fingerprint, gradients
from avlearn.vectors import unit


class Likeness(IntEnum):
    NONE = 0
    SIMILAR_SCENE = 1
    SAME_SCENE = 2  # the same place from the same angle, perhaps at another time
    LIKELY_FOOTAGE = 3
    SAME_FOOTAGE = 4  # the same things move in the same way


SCENE_SCORES = {Likeness.SAME_SCENE: 0.83, Likeness.SIMILAR_SCENE: 0.73}
COLOUR_WEIGHT, LEAST_EDGES = 2 / 3, 0.3
# For each verdict, the correlation that is needed over an overlap of at least so many ticks.
# A short overlap needs a higher one, because it agrees by chance more easily.
MOTION_SCORES = {Likeness.SAME_FOOTAGE: {3: 0.93, 5: 0.9, 9: 0.87}, Likeness.LIKELY_FOOTAGE: {2: 0.88, 3: 0.78}}
LEAST_PICTURE, OFFSETS = 0.8, 128
# In a clip of up to SAMPLED_TICKS, the sampled scenes lie close enough together to show all of its colours.
LEAST_COLOURS, SAMPLED_TICKS = 0.6, 128


def scene_vectors(scenes: np.ndarray) -> np.ndarray:
    """Unit vectors whose products are the scene scores."""
    edges, colours = (unit(part.astype(np.float32)) for part in np.hsplit(scenes, [EDGES]))
    return np.hstack([edges * (1 - COLOUR_WEIGHT) ** 0.5, colours * COLOUR_WEIGHT**0.5])


def scene_likeness(first: Fingerprint, second: Fingerprint) -> Likeness:
    a, b = scene_vectors(first.scenes), scene_vectors(second.scenes)
    edges = a[:, :EDGES] @ b[:, :EDGES].T
    # All grey pictures have much the same colours, so the edges must agree too.
    scores = (edges + a[:, EDGES:] @ b[:, EDGES:].T)[edges > LEAST_EDGES * (1 - COLOUR_WEIGHT)]
    return next((likeness for likeness, least in SCENE_SCORES.items() if (scores >= least).any()), Likeness.NONE)


def footage_likeness(first: Fingerprint, second: Fingerprint) -> Likeness:
    """Whether, at some offset in time, the two show the same changes wherever they overlap.

    What stands still is left out of it, so two events before one camera do not agree.
    """
    shorter, longer = sorted([first, second], key=lambda each: each.ticks[-1])
    if longer.ticks[-1] <= SAMPLED_TICKS and _colours_differ(first.scenes, second.scenes):
        return Likeness.NONE
    # An overlap begins where one of the two does.
    orders = [(shorter, longer), (longer, shorter)][: 1 + (shorter.ticks[-1] > HEAD_TICKS)]
    ticks, correlation = np.hstack([_correlations(*order) for order in orders])
    for likeness, scores in MOTION_SCORES.items():
        if any(((ticks >= length) & (correlation >= least)).any() for length, least in scores.items()):
            return likeness
    return Likeness.NONE


def _colours_differ(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two clips' colours rule out a match. They never do if one clip is in black and white."""
    a, b = (unit(scenes[:, EDGES:].astype(np.float32)) for scenes in (first, second))
    return all(scenes[:, GREY_EDGES:EDGES].any() for scenes in (first, second)) and (a @ b.T).max() < LEAST_COLOURS


def _correlations(head: Fingerprint, whole: Fingerprint) -> np.ndarray:
    """For the offsets at which the pictures agree: how many ticks overlap, and how their changes correlate."""
    a, b = gradients(head.thumbnails[head.ticks <= HEAD_TICKS]), gradients(whole.thumbnails)
    if not len(a):
        return np.empty((2, 0))
    a = np.insert(a, range(1, len(a)), (a[1:] + a[:-1]) / 2, axis=0)  # half ticks, as a cut can begin anywhere
    halves, agreement = 2 * whole.ticks.astype(int), unit(a) @ unit(b).T
    shifts = (halves - halves[0] + np.arange(len(a))[::-1, None]).ravel()
    mean_agreement = np.bincount(shifts, agreement.ravel()) / np.bincount(shifts).clip(1)
    best = np.argsort(-mean_agreement)[:OFFSETS]
    offsets = best[mean_agreement[best] > LEAST_PICTURE] + halves[0] - (len(a) - 1)

    rows = halves - offsets[:, None]  # of `a`, for each offset and each row of `b`
    in_b = (rows >= 0) & (rows < len(a))
    which, columns = in_b.nonzero()
    in_a = np.zeros((len(offsets), len(a)), bool)
    in_a[which, rows[which, columns]] = True
    a, b, count = a - a.mean(0), b - b.mean(0), in_b.sum(1)  # centred, or float32 would round the changes away
    products = np.bincount(which, (a @ b.T)[rows[which, columns], columns], len(offsets))
    sums = in_a @ a, in_b @ b
    spreads = [
        mask @ np.square(values).sum(1) - np.square(total).sum(1) / count
        for mask, values, total in zip((in_a, in_b), (a, b), sums, strict=True)
    ]
    # Allow for the noise of rounding to whole grey levels. Without it, two still pictures would seem to move alike.
    noise = count * a.shape[1] / 100
    shared = products - (sums[0] * sums[1]).sum(1) / count
    return np.array([count, shared / np.sqrt((spreads[0].clip(0) + noise) * (spreads[1].clip(0) + noise))])
