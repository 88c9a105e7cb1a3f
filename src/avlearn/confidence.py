"""95% intervals from independent units of clips, which hold with few units and at the ends of their range.

A sample whose units all agree has no spread, though the next unit could differ. So each interval is worked out
with imagined units that do differ. They matter among a few units, and fade among many.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, stdtrit

TAIL = 0.025


@dataclass(frozen=True)
class UnitMean:
    """A weighted mean over independent units."""

    value: float
    weights: np.ndarray  # each unit's share of the mean; they sum to 1
    influence: np.ndarray  # how far each unit moves the mean; they sum to 0

    @property
    def typical_weight(self) -> float:
        """The weight of a typical unit, which is one over Kish's effective number of units."""
        return float(self.weights @ self.weights)

    def joined_by(self, values: list[float], weight: float) -> tuple[float, float]:
        """The mean and its variance once there is one more unit of this weight for each of `values`."""
        total = 1 + weight * len(values)
        mean = (self.value + weight * sum(values)) / total
        influence = np.append(self.influence + self.weights * (self.value - mean), weight * (np.array(values) - mean))
        return mean, float(influence @ influence) / total**2


def proportion_interval(sample: UnitMean, imagined_weight: float) -> tuple[float, float]:
    """For a mean between 0 and 1: Clopper and Pearson's interval, on Korn and Graubard's effective sample size.

    Their lower end is that of a sample with one more failure, and their upper end with one more success. Here that
    is a whole unit, since a few mistakes cannot show whether a unit's clips fail together.
    """

    def end(extreme: float, level: float) -> float:
        if np.isclose(sample.value, extreme, rtol=0, atol=1e-12):
            return extreme
        mean, variance = sample.joined_by([extreme], imagined_weight)
        size = mean * (1 - mean) / variance
        return float(betaincinv(size * mean, size * (1 - mean), level))

    return end(0.0, TAIL), end(1.0, 1 - TAIL)


def difference_interval(sample: UnitMean) -> tuple[float, float]:
    """For paired differences between −1 and 1: Bonett and Price's interval, which adds a win for each side.

    Student's quantile replaces their normal one, which would take four wins out of four for sure.
    """
    # An imagined win weighs as much as the real ones, or three large units could outvote it.
    wins = np.abs(sample.influence + sample.weights * sample.value)
    mean, variance = sample.joined_by([-1, 1], max(sample.typical_weight, wins @ wins / (wins.sum() or 1)))
    half = stdtrit(np.count_nonzero(sample.weights) - 1, 1 - TAIL) * variance**0.5
    low, high = np.clip([min(mean - half, sample.value), max(mean + half, sample.value)], -1, 1)
    return float(low), float(high)


def rounded_outwards(interval: Sequence[float], digits: int = 2) -> tuple[float, float]:
    """Round the ends away from each other. Rounded to the nearest, 99.97 to 100 would read 100.0 to 100.0."""
    low, high = np.round(np.multiply(interval, 10**digits), 6)  # 0.29 × 100 is just under 29
    return float(np.floor(low)) / 10**digits + 0.0, float(np.ceil(high)) / 10**digits + 0.0
