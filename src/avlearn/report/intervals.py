"""95% intervals that count both the seeds and the test clips as samples."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    """One run's figure, and how far each clip moves it from its mean: the terms of its sampling error."""

    value: float
    influence: np.ndarray

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.influence - other.influence)


def interval(runs: list[Estimate], units: np.ndarray) -> tuple[float, float]:
    """Student's interval for the mean over runs, with Welch's degrees of freedom.

    `units` numbers each row's independent unit (its group, or itself) from 0, and is −1 outside the test set.
    One run gives no variance over seeds, so its interval covers the test clips only.
    """
    values = np.array([run.value for run in runs])
    tested = units >= 0
    by_unit = np.bincount(units[tested], np.mean([run.influence for run in runs], axis=0)[tested])
    if len(by_unit) < 2:
        return np.nan, np.nan
    parts = [(np.square(by_unit).sum() * len(by_unit) / (len(by_unit) - 1), len(by_unit) - 1)]
    if len(values) > 1:
        parts.append((values.var(ddof=1) / len(values), len(values) - 1))
    variance = sum(part for part, _ in parts)
    half = 0.0
    if variance > 1e-12:
        half = stdtrit(variance**2 / sum(part**2 / freedom for part, freedom in parts), 0.975) * variance**0.5
    return float(values.mean() - half), float(values.mean() + half)


def paired_difference(first: list[Estimate], second: list[Estimate], units: np.ndarray) -> dict[str, object]:
    """First minus second, seed by seed and clip by clip."""
    differences = [a - b for a, b in zip(first, second, strict=True)]
    return {"difference": np.mean([d.value for d in differences]), "interval": interval(differences, units)}


def winner(methods: dict[str, list[Estimate]], units: np.ndarray) -> str | None:
    """The method whose paired interval against every other lies above zero. It takes two seeds to tell."""
    if len(methods) < 2 or len(next(iter(methods.values()))) < 2:
        return None
    best = max(methods, key=lambda name: np.mean([run.value for run in methods[name]]))
    margins = (
        [a - b for a, b in zip(methods[best], runs, strict=True)] for name, runs in methods.items() if name != best
    )
    return best if all(interval(margin, units)[0] > 0 for margin in margins) else None
