"""Rankings and their average precision."""

import numpy as np

from avlearn.confidence import UnitMean, proportion_interval


def ranked(scores: np.ndarray, tie_order: np.ndarray) -> np.ndarray:
    """Positions, best first."""
    return np.lexsort((tie_order, -scores))


def average_precision(relevant: np.ndarray) -> float:
    """trec_eval's: the mean of the precision at each relevant item of a ranking. NaN if there is none."""
    return float(precision_recall(relevant)[0].mean()) if relevant.any() else np.nan


def influence(relevant: np.ndarray) -> np.ndarray:
    """The derivative of average precision by each item's weight: the infinitesimal jackknife."""
    ranks = np.arange(1, len(relevant) + 1)
    precision = relevant.cumsum() / ranks

    def from_here_down(terms: np.ndarray) -> np.ndarray:
        return (relevant * terms)[::-1].cumsum()[::-1]

    # A relevant item adds its own precision, and any item changes that of the relevant ones below it.
    own = relevant * (precision - average_precision(relevant))
    below = relevant * from_here_down(1 / ranks) - from_here_down(precision / ranks)
    return np.asarray((own + below) / relevant.sum())


def interval(relevant: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """The 95% interval of average precision, as a mean over the relevant items; NaN with none, or with one unit."""
    numbers = np.unique(units, return_inverse=True)[1]
    if not relevant.any() or not numbers.any():
        return np.nan, np.nan
    positives, negatives = np.bincount(numbers, relevant), np.bincount(numbers, ~relevant)
    sample = UnitMean(
        average_precision(relevant), positives / positives.sum(), np.bincount(numbers, influence(relevant))
    )
    # Where the negatives come from a few large units, it is one more of those that could upset the ranking.
    negative_weight = float(negatives @ negatives) / max(negatives.sum(), 1) / len(relevant)
    return proportion_interval(sample, max(sample.typical_weight, negative_weight))


def precision_recall(relevant: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Precision and recall at each relevant item."""
    ranks = np.flatnonzero(relevant) + 1
    found = np.arange(1, len(ranks) + 1)
    return found / ranks, found / len(ranks)
