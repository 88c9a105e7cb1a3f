"""Turning scores into probabilities by temperature scaling on held-out training clips."""

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from avlearn.methods.folds import held_out_folds
from avlearn.methods.learner import Learner
from avlearn.models.clips import Clips

# Candidate inverse temperatures. Saved models hold sums over this grid, so it is part of their format.
SHARPNESS = torch.logspace(-2, 3, 121, dtype=torch.float64)
FOLDS = 4
ENOUGH_CLIPS = 500
Phase = tuple[Clips, int, int, Clips | None]  # the clips, classes, capacity and validation clips of `Learner.learn`


@dataclass
class Calibration:
    """Log-losses at each sharpness, summed over every clip held out so far. No clip is kept."""

    # Rows: the loss of the true class, the mean loss of the other classes, and the number of clips.
    sums: Tensor = field(default_factory=lambda: torch.zeros(3, len(SHARPNESS), dtype=torch.float64))

    def add(self, scores: Tensor, labels: Tensor) -> None:
        if scores.shape[1] < 2:
            return
        scores, labels = scores.double().cpu(), labels.cpu()
        for column, sharpness in enumerate(SHARPNESS):
            losses = -(sharpness * scores).log_softmax(1)
            true = losses.gather(1, labels[:, None]).sum()
            self.sums[:2, column] += torch.stack([true, (losses.sum() - true) / (scores.shape[1] - 1)])
        self.sums[2] += len(labels)

    def sharpness(self, default: float = 1.0) -> float:
        """The inverse temperature with the lowest loss.

        The targets are smoothed as Platt's are, so n clips that are all right justify odds of n + 1 to 1, and no more.
        """
        true, others, clips = self.sums
        return float(SHARPNESS[((clips + 1) * true + others).argmin()]) if clips[0] else default

    def probabilities(self, scores: Tensor, learner: Learner[Any]) -> Tensor:
        usual, share = learner.usual_sharpness, learner.calibration_share(int(self.sums[2, 0]))
        return (self.sharpness(usual) ** share * usual ** (1 - share) * scores.double()).softmax(1)

    def teach(self, learner: Learner[Any], clips: Clips, classes: int, capacity: int) -> None:
        """Have the learner learn one phase, and update the calibration by cross-validation on that phase's clips."""
        before = copy.deepcopy(learner)
        learner.learn(clips, classes, capacity)
        before.settings = learner.settings  # so that the copies need not choose their settings again
        self.observe(lambda: copy.deepcopy(before), lambda: [(clips, classes, capacity, None)])

    def observe(self, twin: Callable[[], Learner[Any]], phases: Callable[[], Iterable[Phase]]) -> None:
        """Teach copies of a learner the same phases with some clips held out, and add their scores on those."""
        seen = 0
        for fold in range(FOLDS):
            learner, held_out = twin(), []
            if seen >= ENOUGH_CLIPS or fold >= learner.calibration_folds:
                return
            for clips, classes, capacity, validation in phases():
                held = held_out_folds(clips, FOLDS)[fold]
                learner.learn(clips[~held], classes, capacity, validation=validation)
                held_out += [clips[held]] if held.any() else []
            for clips in held_out:
                self.add(learner.scores(clips.to(learner.device)), clips.labels)
                seen += len(clips)
