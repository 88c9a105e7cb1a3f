"""95% intervals that count both the seeds and the test clips as samples."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from scipy.special import ndtri, stdtrit

from avlearn.confidence import TAIL, UnitMean, difference_interval, proportion_interval
from avlearn.detection import ranking


@dataclass(frozen=True)
class Estimate:
    """One run's percentage, and the terms of its sampling error."""

    value: float
    influence: np.ndarray  # how far each row moves it from its mean
    weights: np.ndarray  # each row's share of it


class Difference(TypedDict):
    difference: float
    interval: tuple[float, float]


def interval(runs: list[Estimate], units: np.ndarray) -> tuple[float, float]:
    """The interval of a mean accuracy over runs; NaN with fewer than two units.

    `units` numbers each row's independent unit (its group, or itself) from 0, and is −1 outside the test set.
    One run gives no variance over seeds, so its interval covers the test clips only.
    """
    if not (sample := _by_unit(runs, units)):
        return np.nan, np.nan
    return _with_seeds(proportion_interval(sample, sample.typical_weight), runs, least=0)


def paired_difference(first: list[Estimate], second: list[Estimate], units: np.ndarray) -> Difference:
    """First minus second, seed by seed and clip by clip."""
    runs = [
        Estimate(a.value - b.value, a.influence - b.influence, (a.weights + b.weights) / 2)
        for a, b in zip(first, second, strict=True)
    ]
    sample = _by_unit(runs, units)
    return {
        "difference": float(np.mean([run.value for run in runs])),
        "interval": _with_seeds(difference_interval(sample), runs, least=-100) if sample else (np.nan, np.nan),
    }


def precision_difference(first: np.ndarray, second: np.ndarray, positive: np.ndarray, units: np.ndarray) -> Difference:
    """The average precision of one ranking of rows minus another's, clip by clip. NaN with no positive."""
    if not positive[first].any():
        return {"difference": np.nan, "interval": (np.nan, np.nan)}
    lead = ranking.average_precision(positive[first]) - ranking.average_precision(positive[second])
    influence = np.zeros(len(positive))
    influence[first] += ranking.influence(positive[first])
    influence[second] -= ranking.influence(positive[second])
    numbers = np.unique(units[first], return_inverse=True)[1]
    weights = np.bincount(numbers, positive[first]) / positive[first].sum()
    sample = UnitMean(lead, weights, np.bincount(numbers, influence[first]))
    ends = difference_interval(sample) if np.count_nonzero(weights) > 1 else (np.nan, np.nan)
    return {"difference": lead, "interval": ends}


def winner(methods: dict[str, list[Estimate]], units: np.ndarray) -> str | None:
    """The method whose paired interval against every other lies above zero. It takes two seeds to tell."""
    if len(methods) < 2 or len(next(iter(methods.values()))) < 2:
        return None
    best = max(methods, key=lambda name: np.mean([run.value for run in methods[name]]))
    margins = (paired_difference(methods[best], runs, units) for name, runs in methods.items() if name != best)
    return best if all(margin["interval"][0] > 0 for margin in margins) else None


def _by_unit(runs: list[Estimate], units: np.ndarray) -> UnitMean | None:
    """The mean over runs, as a fraction. Seeds share their test clips, so more seeds give no more units."""
    tested = units >= 0
    weights = np.bincount(units[tested], np.mean([run.weights for run in runs], axis=0)[tested])
    influence = np.bincount(units[tested], np.mean([run.influence for run in runs], axis=0)[tested])
    value = float(np.mean([run.value for run in runs]))
    return UnitMean(value / 100, weights, influence / 100) if np.count_nonzero(weights) > 1 else None


def _with_seeds(over_clips: tuple[float, float], runs: list[Estimate], least: float) -> tuple[float, float]:
    """An interval of fractions as percentages, widened by the variance of the mean over seeds.

    Each end's distance stands for a variance of its own (Zou and Donner), so a lopsided interval stays lopsided.
    The sum of the two variances has Welch's degrees of freedom.
    """
    values = np.array([run.value for run in runs])
    reach = np.abs(100 * np.array(over_clips) - values.mean())
    if len(values) > 1 and (over_seeds := values.var(ddof=1) / len(values)) > 1e-12:
        variance = (reach / ndtri(1 - TAIL)) ** 2 + over_seeds
        reach = stdtrit((len(values) - 1) * (variance / over_seeds) ** 2, 1 - TAIL) * variance**0.5
    low, high = np.clip(values.mean() + reach * [-1, 1], least, 100)
    return float(low), float(high)
