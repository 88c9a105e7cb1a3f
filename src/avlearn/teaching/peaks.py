"""From a score for every moment to distinct hits."""

from collections.abc import Iterator

import numpy as np


def distinct_peaks(scores: np.ndarray, follows: np.ndarray, least_dip: float) -> Iterator[tuple[int, int, int]]:
    """From the best down, each peak's row and the first and last rows of its stretch.

    `follows` says of each row whether it goes on from the one before, in the same video. A stretch lasts while the
    score stays nearer to its peak than to the median, or within `least_dip` of its peak. One that would reach a
    better peak's stretch is only the shoulder of that.
    """
    usual, is_taken = float(np.median(scores)), np.zeros(len(scores), bool)
    for peak in np.argsort(-scores, kind="stable").tolist():
        if is_taken[peak]:
            continue
        level, first, last = scores[peak] - max((scores[peak] - usual) / 2, least_dip), peak, peak
        while follows[first] and scores[first - 1] >= level and not is_taken[first]:
            first -= 1
        while last + 1 < len(scores) and follows[last + 1] and scores[last + 1] >= level and not is_taken[last]:
            last += 1
        is_shoulder = is_taken[first] or is_taken[last]
        is_taken[first : last + 1] = True
        if not is_shoulder:
            yield peak, first, last
