"""Turning scores into probabilities by temperature scaling on held-out training clips."""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from avlearn.methods.familiarity import Assessment, own_and_rival
from avlearn.methods.folds import held_out_folds
from avlearn.methods.learner import Learner
from avlearn.models.clips import Clips

# Candidate inverse temperatures. Saved models hold sums over this grid, so it is part of their format.
SHARPNESS = torch.logspace(-2, 3, 121, dtype=torch.float64)
FOLDS = 4
ENOUGH_CLIPS = 500
Phase = tuple[Clips, int, int, Clips | None]  # the clips, classes, capacity and validation clips of `Learner.learn`


def _losses(scores: Tensor, labels: Tensor) -> Iterator[Tensor]:
    """At each sharpness, [clips, 2]: the loss of the true class, and the mean loss of the others."""
    scores, labels = scores.double().cpu(), labels.cpu()
    for sharpness in SHARPNESS:
        losses = -(sharpness * scores).log_softmax(1)
        true = losses.gather(1, labels[:, None])[:, 0]
        yield torch.stack([true, (losses.sum(1) - true) / (scores.shape[1] - 1)], dim=1)


@dataclass
class Calibration:
    """What held-out clips have shown. None of their features is kept."""

    # At each sharpness, summed over the clips: the loss of the true class, the mean loss of the other classes, and 1.
    sums: Tensor = field(default_factory=lambda: torch.zeros(3, len(SHARPNESS), dtype=torch.float64))
    # For up to ENOUGH_CLIPS of each fold: its two losses, so that it can be taken back; its two levels; and its key.
    losses: Tensor = field(default_factory=lambda: torch.zeros(0, 2, len(SHARPNESS)))
    levels: Tensor = field(default_factory=lambda: torch.zeros(0, 2))
    keys: list[str] = field(default_factory=list)

    def add(self, scores: Tensor, labels: Tensor) -> None:
        """One class alone is always right, and shows nothing."""
        if scores.shape[1] > 1:
            sums = torch.stack([losses.sum(0) for losses in _losses(scores, labels)], 1)
            self.sums += torch.cat([sums, torch.full_like(SHARPNESS, len(labels))[None]])

    def _note(self, assessment: Assessment, labels: Tensor, keys: Sequence[str], hidden: list[int]) -> None:
        self.add(assessment.scores, labels)
        if assessment.scores.shape[1] > 1:
            kept = slice(None, None, -(-len(labels) // ENOUGH_CLIPS))
            losses = torch.stack(list(_losses(assessment.scores[kept], labels[kept])), 2)
            self.losses = torch.cat([self.losses, losses.float()])
            self.levels = torch.cat([self.levels, own_and_rival(assessment.levels, labels.cpu(), hidden)[kept].float()])
            self.keys = [*self.keys, *keys[kept]]

    def take_back(self, keys: Collection[str]) -> None:
        gone = torch.tensor([key in keys for key in self.keys], dtype=torch.bool)
        self.sums = self.sums - torch.cat([self.losses[gone].double().sum(0), gone.sum().expand(1, len(SHARPNESS))])
        self.losses, self.levels = self.losses[~gone], self.levels[~gone]
        self.keys = [key for key in self.keys if key not in keys]

    def sharpness(self, default: float = 1.0) -> float:
        """The inverse temperature with the lowest loss.

        The targets are smoothed as Platt's are, so n clips that are all right justify odds of n + 1 to 1, and no more.
        """
        true, others, clips = self.sums
        return float(SHARPNESS[((clips + 1) * true + others).argmin()]) if clips[0] else default

    def logits(self, scores: Tensor, learner: Learner[Any]) -> Tensor:
        usual, share = learner.usual_sharpness, learner.calibration_share(int(self.sums[2, 0]))
        return self.sharpness(usual) ** share * usual ** (1 - share) * scores.double()

    def probabilities(self, scores: Tensor, learner: Learner[Any]) -> Tensor:
        return self.logits(scores, learner).softmax(1)

    def teach(
        self,
        learner: Learner[Any],
        clips: Clips,
        classes: int,
        capacity: int,
        keys: Sequence[str] = (),
        hidden: Sequence[int] = (),
    ) -> tuple[list[int], Tensor]:
        """Have the learner learn one phase, and update the calibration by cross-validation on that phase's clips.

        `keys` has one for each clip, and `hidden` has the classes that are never answers. Returns the rows that were
        held out, and their scores.
        """
        before = copy.deepcopy(learner)
        learner.learn(clips, classes, capacity)
        before.settings = learner.settings  # so that the copies need not choose their settings again
        rows, scores = list[int](), [torch.zeros(0, classes, dtype=torch.float64)]
        for own, labels, assessment in _held_out(
            lambda: copy.deepcopy(before), lambda: [(clips, classes, capacity, None)]
        ):
            self._note(assessment, labels, [keys[row] if keys else "" for row in own], list(hidden))
            rows += own
            scores.append(assessment.scores.double().cpu())
        return rows, torch.cat(scores)

    def observe(self, twin: Callable[[], Learner[Any]], phases: Callable[[], Iterable[Phase]]) -> None:
        """Update the calibration for a learner that has been taught these phases. `twin` makes an untaught one."""
        for rows, labels, assessment in _held_out(twin, phases):
            self._note(assessment, labels, [""] * len(rows), [])


def _held_out(
    twin: Callable[[], Learner[Any]], phases: Callable[[], Iterable[Phase]]
) -> Iterator[tuple[list[int], Tensor, Assessment]]:
    """Teach copies of a learner the phases with some clips held out. Gives those clips' rows in their phase."""
    seen = 0
    for fold in range(FOLDS):
        learner, held_out = twin(), []
        if seen >= ENOUGH_CLIPS or fold >= learner.calibration_folds:
            return
        for clips, classes, capacity, validation in phases():
            held = held_out_folds(clips, FOLDS)[fold]
            learner.learn(clips[~held], classes, capacity, validation=validation)
            held_out += [(held.nonzero()[:, 0].tolist(), clips[held])] if held.any() else []
        for rows, clips in held_out:
            with torch.no_grad():
                assessment = learner.assess(clips.to(learner.device))
            yield rows, clips.labels, assessment
            seen += len(clips)
