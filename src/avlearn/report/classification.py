"""A classifier's figures on some clips. `labels` are class numbers, and `probabilities` is [clips, classes]."""

from collections import Counter
from typing import Any

import numpy as np

from avlearn.report.intervals import Estimate
from avlearn.report.metrics import PhaseOutcome, mean_accuracy

Figures = dict[str, Any]
CONFIDENCE_BOUNDS = (0, 0.4, 0.6, 0.8, 0.9, 1)


def accuracy_of(labels: np.ndarray, probabilities: np.ndarray) -> Estimate:
    outcome = PhaseOutcome([], np.arange(len(labels)), labels, probabilities.argmax(1)[:, None])
    return mean_accuracy([outcome], len(labels))


def percentage(part: float, whole: float) -> float:
    return 100 * part / whole if whole else np.nan


def class_figures(classes: list[str], labels: np.ndarray, probabilities: np.ndarray) -> list[Figures]:
    said = probabilities.argmax(1)
    clips, answers, right = (
        np.bincount(own, minlength=len(classes)).tolist() for own in (labels, said, said[said == labels])
    )
    return [
        {
            "label": label,
            "clips": clips[k],
            "precision": percentage(right[k], answers[k]),
            "recall": percentage(right[k], clips[k]),
        }
        for k, label in enumerate(classes)
    ]


def confusions(classes: list[str], labels: np.ndarray, probabilities: np.ndarray) -> list[Figures]:
    """The commonest first."""
    pairs = Counter(
        pair for pair in zip(labels.tolist(), probabilities.argmax(1).tolist(), strict=True) if pair[0] != pair[1]
    )
    return [{"label": classes[true], "taken_for": classes[said], "clips": n} for (true, said), n in pairs.most_common()]


def calibration(labels: np.ndarray, probabilities: np.ndarray) -> Figures:
    """By how sure the answers were: how often they were right. The `error` is the mean gap between those, in points."""
    sure, is_right = probabilities.max(1), probabilities.argmax(1) == labels
    places = np.searchsorted(CONFIDENCE_BOUNDS[1:-1], sure, side="right")
    bins = [
        {
            "from": 100 * CONFIDENCE_BOUNDS[k],
            "to": 100 * CONFIDENCE_BOUNDS[k + 1],
            "clips": int((own := places == k).sum()),
            "sure": 100 * sure[own].mean(),
            "right": 100 * is_right[own].mean(),
        }
        for k in np.unique(places)
    ]
    return {
        "error": sum(each["clips"] * abs(each["sure"] - each["right"]) for each in bins) / len(labels),
        "bins": bins,
    }


def worst_mistakes(
    classes: list[str], names: list[str], labels: np.ndarray, probabilities: np.ndarray
) -> list[Figures]:
    """Every wrong answer, the surest first."""
    said, sure = probabilities.argmax(1), probabilities.max(1)
    return [
        {"clip": names[k], "label": classes[labels[k]], "taken_for": classes[said[k]], "probability": sure[k].item()}
        for k in np.argsort(-sure, kind="stable")
        if said[k] != labels[k]
    ]
