"""Choosing settings by cross-validation on the first phase's training clips."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from avlearn.methods.calibration import ENOUGH_CLIPS, Calibration
from avlearn.methods.folds import held_out_folds
from avlearn.models.clips import Clips

FOLDS = 5
MAX_CLIPS = 1000
MIN_HELD_OUT = 20
# To replace the settings so far, others must lower the log-loss by this much and by this many standard errors.
MIN_GAIN, MIN_STANDARD_ERRORS = 0.01, 2.0


class HeldOut:
    """A sample of the clips, and its folds."""

    def __init__(self, clips: Clips, seed: int) -> None:
        self.clips, self.folds = _sample(clips, seed), list[Tensor]()
        self.classes = int(self.clips.labels.max()) + 1
        self.prepared: dict[str, Any] = {}  # for a method to keep what its candidates share
        for held in held_out_folds(self.clips, FOLDS, seed):
            if held.any() and len(self) < ENOUGH_CLIPS:
                self.folds.append(held)

    def __len__(self) -> int:
        return sum(int(fold.sum()) for fold in self.folds)

    def losses(self, by_fold: list[Tensor]) -> Tensor:
        """Each held-out group's summed log-loss, at the best temperature, over the mean size of a group."""
        labels, groups = (
            torch.cat([part[held] for held in self.folds]) for part in (self.clips.labels, self.clips.groups)
        )
        scores, calibration = torch.cat(by_fold), Calibration()
        calibration.add(scores, labels)
        losses = cross_entropy(calibration.sharpness() * scores, labels, reduction="none")
        by_group = groups.unique(return_inverse=True)[1].bincount(losses)
        return by_group * len(by_group) / len(losses)


def best_in_one_pass[S, C](
    best: S, steps: list[list[C]], changed: Callable[[S, C], S], losses_of: Callable[[S], Tensor], held_out: HeldOut
) -> S:
    """Each step lists changes to try, the first of which `best` already has."""
    if len(held_out) < MIN_HELD_OUT or all(len(step) < 2 for step in steps):
        return best
    best_losses = losses_of(best)
    for step in steps:
        trials = [changed(best, change) for change in step[1:]]
        clear = [(trial, losses) for trial in trials if _clearly_lower(losses := losses_of(trial), best_losses)]
        best, best_losses = min(clear, key=lambda pair: pair[1].mean().item(), default=(best, best_losses))
    return best


def _clearly_lower(losses: Tensor, than: Tensor) -> bool:
    gains = than - losses
    return len(gains) > 2 and gains.mean().item() > max(
        MIN_GAIN, MIN_STANDARD_ERRORS * gains.std().item() / len(gains) ** 0.5
    )


def _sample(clips: Clips, seed: int) -> Clips:
    if len(clips) <= MAX_CLIPS:
        return clips
    rows = torch.randperm(len(clips), generator=torch.Generator().manual_seed(seed))[:MAX_CLIPS]
    return clips[rows.sort().values.to(clips.labels.device)]
