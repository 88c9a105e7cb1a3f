"""Rankings and their average precision."""

import numpy as np

RESAMPLES = 2000


def ranked(scores: np.ndarray, tie_order: np.ndarray) -> np.ndarray:
    """Positions, best first."""
    return np.lexsort((tie_order, -scores))


def average_precision(relevant: np.ndarray, copies: np.ndarray | None = None) -> float:
    """trec_eval's: the mean of the precision at each relevant item of a ranking. NaN if there is none.

    `copies` counts how often a resample drew each item.
    """
    if copies is not None:
        relevant = relevant.repeat(copies)
    ranks = np.flatnonzero(relevant) + 1
    return float(np.mean(np.arange(1, len(ranks) + 1) / ranks)) if len(ranks) else np.nan


def interval(relevant: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """The 95% percentile bootstrap over a ranking's independent units."""
    numbers = np.unique(units, return_inverse=True)[1]
    count, random = numbers.max() + 1, np.random.default_rng(0)
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
    low, high = np.nanpercentile([average_precision(relevant, drawn[numbers]) for drawn in draws], [2.5, 97.5])
    return low, high


def precision_recall(relevant: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Precision and recall at each relevant item."""
    ranks = np.flatnonzero(relevant) + 1
    found = np.arange(1, len(ranks) + 1)
    return found / ranks, found / len(ranks)
