"""Where one shot gives way to another, from a video's thumbnails. Those are [times, values], about four a second."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# At a cut, the thumbnail changes by this many levels of 255, and by so many times as much as it does nearby.
CUT_LEVELS, CUT_RATIO, NEARBY = 12.0, 3.5, 4
# Across a fade, the mean of a few thumbnails changes by this many levels, and by so many times their spread about it.
FADE_LEVELS, FADE_RATIO = 28.0, 7.0
STEADY, FADING = 3, 3  # thumbnails on each side, and between the two
SHORTEST_SHOT = 1.5  # seconds from a fade to any other boundary


def cuts_in(times: np.ndarray, thumbnails: np.ndarray) -> np.ndarray:
    changes = np.abs(np.diff(thumbnails.astype(np.float32), axis=0)).mean(1)
    # A video with few frames a second repeats each, so only the changes that there are show what is usual.
    moving = changes > 0
    if not moving.any():
        return times[:0]
    around = np.delete(sliding_window_view(np.pad(changes[moving], NEARBY), 2 * NEARBY + 1), NEARBY, axis=1)
    is_cut = changes[moving] > np.maximum(CUT_LEVELS, CUT_RATIO * np.median(around, axis=1))
    return np.asarray((times[1:] + times[:-1])[moving][is_cut] / 2)


def _fades_in(times: np.ndarray, thumbnails: np.ndarray) -> np.ndarray:
    """The middle of each second in which one steady picture becomes another, the clearest first. A quick pan counts."""
    spans = sliding_window_view(thumbnails.astype(np.float32), width := 2 * STEADY + FADING, axis=0)
    sides = np.stack([spans[..., :STEADY], spans[..., -STEADY:]])
    before, after = means = sides.mean(-1)
    change, spread = np.abs(after - before).mean(1), np.abs(sides - means[..., None]).mean((0, 2, 3))
    clearness = change / np.maximum(FADE_LEVELS, FADE_RATIO * spread)
    order = np.argsort(-clearness)
    return np.asarray(sliding_window_view(times, width).mean(1)[order[clearness[order] > 1]])


def boundaries_in(times: np.ndarray, thumbnails: np.ndarray) -> np.ndarray:
    """The times of the cuts and the fades, in order."""
    found = cuts_in(times, thumbnails).tolist()
    for fade in _fades_in(times, thumbnails):
        found += [fade] * all(abs(fade - other) > SHORTEST_SHOT for other in found)
    return np.sort(found)
