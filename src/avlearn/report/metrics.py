"""The metrics of one run, from its predictions. docs/results.md defines them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from avlearn.report.intervals import Estimate


@dataclass(frozen=True)
class PhaseOutcome:
    """The test clips of the classes seen so far, and what was predicted for them."""

    classes: list[str]
    rows: np.ndarray  # each clip's row in the feature view
    labels: np.ndarray
    top: np.ndarray  # [clips, up to 5], best first
    margins: np.ndarray = field(default_factory=lambda: np.empty(0))  # how far the best score leads the next

    @property
    def correct(self) -> np.ndarray:
        correct: np.ndarray = self.top[:, 0] == self.labels
        return correct

    def accuracy_on(self, first: int, stop: int) -> float:
        """Accuracy on the clips of classes `first` to `stop` − 1; NaN if they have none."""
        correct = self.correct[(self.labels >= first) & (self.labels < stop)]
        return 100 * float(correct.mean()) if len(correct) else np.nan


def mean_accuracy(phases: list[PhaseOutcome], rows: int) -> Estimate:
    """The mean over `phases` of their accuracy, and each row's influence on it and share of it."""
    influence, weights = np.zeros((2, rows))
    for phase in phases:
        influence[phase.rows] += 100 * (phase.correct - phase.correct.mean()) / len(phase.rows) / len(phases)
        weights[phase.rows] += np.ones(len(phase.rows)) / len(phase.rows) / len(phases)
    return Estimate(100 * float(np.mean([phase.correct.mean() for phase in phases])), influence, weights)


def run_metrics(phases: list[PhaseOutcome]) -> dict[str, Any]:
    """Percentages; NaN where there is nothing to measure on."""
    bounds = [0, *(len(phase.classes) for phase in phases)]
    matrix = np.array([[phase.accuracy_on(*bounds[t : t + 2]) for t in range(len(phases))] for phase in phases])
    accuracy = [phase.accuracy_on(0, bounds[-1]) for phase in phases]
    drops = [matrix[t:-1, t].max() - matrix[-1, t] for t in range(len(phases) - 1) if not np.isnan(matrix[-1, t])]
    final = phases[-1]
    return {
        "aia": np.mean(accuracy),
        "fia": accuracy[-1],
        "accuracy": accuracy,
        "top5": [100 * (phase.top == phase.labels[:, None]).any(1).mean() for phase in phases],
        "accuracy_matrix": matrix,
        "forgetting": np.mean(drops) if drops else np.nan,
        "old_accuracy": [phase.accuracy_on(0, bounds[k]) for k, phase in enumerate(phases)],
        "new_accuracy": matrix.diagonal(),
        "class_accuracy": {label: final.accuracy_on(k, k + 1) for k, label in enumerate(final.classes)},
    }


def mean_over_runs(runs: list[Any]) -> Any:
    """The mean of equally shaped metrics, leaving NaN out."""
    if isinstance(runs[0], dict):
        return {key: mean_over_runs([run[key] for run in runs]) for key in runs[0]}
    return np.ma.filled(np.ma.masked_invalid(np.array(runs, float)).mean(0), np.nan)


def plain(value: Any, digits: int = 2) -> Any:
    """JSON values, rounded, with null for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item, digits) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, digits) for item in value]
    if isinstance(value, float):
        return None if np.isnan(value) else round(value, digits)
    return value
