"""What became of each class under one method: how it was forgotten, and what it was taken for."""

from typing import Any

import numpy as np

from avlearn.report.metrics import PhaseOutcome, plain


def class_details(runs: list[list[PhaseOutcome]]) -> dict[str, Any]:
    """`runs` has each seed's phases, all with one order of classes. Lists follow that order, and pool the seeds."""
    finals = [phases[-1] for phases in runs]
    size = len(finals[0].classes)
    history = np.mean([[_accuracies(phase, size) for phase in phases] for phases in runs], axis=0).T
    # As for the Forgetting column: the best earlier accuracy minus the final one.
    lost = np.fmax.reduce(history[:, :-1], axis=1, initial=np.nan) - history[:, -1]
    steepest = np.nan_to_num(np.diff(history, prepend=np.nan)).argmin(1)
    cells, counts = np.unique(
        np.concatenate([final.labels.astype(int) * size + final.top[:, 0] for final in finals]), return_counts=True
    )
    return {
        "history": plain(history, 1),
        "lost": plain(lost, 1),
        "fell": [int(phase) if points > 1e-9 else None for phase, points in zip(steepest, lost, strict=True)],
        "answers": np.column_stack([*np.divmod(cells, size), counts]).tolist(),  # true class, predicted class, count
    }


def _accuracies(phase: PhaseOutcome, size: int) -> np.ndarray:
    """NaN for a class that is not yet learnt, or has no test clip."""
    clips = np.bincount(phase.labels, minlength=size)
    return np.where(clips, 100 * np.bincount(phase.labels, phase.correct, size) / np.maximum(clips, 1), np.nan)
