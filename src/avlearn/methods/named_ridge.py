"""`ridge`, with each class's name as a prior. A class may have a name and no clips."""

import torch
from torch import Tensor

from avlearn.config.methods.closed_form import NamedRidgeSettings
from avlearn.methods.closed_form import BLOCK_CLIPS, present
from avlearn.methods.learner import Tensors
from avlearn.methods.names import Spaces, each_space, renamed, restored_spaces, space_tensors
from avlearn.methods.ridge import Ridge
from avlearn.models.clips import Clips

CALIBRATING_CLIPS = 20  # so many held-out clips count as much as the backbone's own temperature
FADING_CLIPS = 10  # with three times as many, a class's name counts half
# Beside a name that is right, likeness says little that is new. It must also add little, or a class with clips would
# take those of a similar class that has only a name.
LIKENESS_SHARE, MOST_LIKENESS = 0.3, 1.0


class NamedRidge(Ridge):
    """Ridge and the names choose among the classes that have clips. The winner then meets those that have none.

    Ridge's scores cannot decide that second contest, because they only compare its own classes with each other.
    """

    settings: NamedRidgeSettings
    spaces: Spaces = {}  # noqa: RUF012 (replaced, and never changed)
    has_clips = torch.zeros(0, dtype=torch.bool)  # for each class

    def _learn(self, clips: Clips, classes: int, capacity: int, base: Tensors | None) -> None:
        self.spaces = renamed(self.spaces, self.streams, self.names, classes, clips.labels)
        for block in clips.blocks(BLOCK_CLIPS):
            self.spaces = {
                stream: space.plus(block.features[stream.name][has := present(block, stream)], block.labels[has])
                for stream, space in self.spaces.items()
            }
        if len(clips):
            super()._learn(clips, classes, capacity, base)
        known = self.has_clips.nonzero()[:, 0].to(self.device)
        self.has_clips = torch.cat([known, clips.labels]).bincount(minlength=classes) > 0

    @property
    def has_begun(self) -> bool:
        return bool(self.has_clips.any())

    def calibration_share(self, held_out: int) -> float:
        """The backbone's logits are nearly calibrated already, and held-out clips say nothing of classes with none."""
        return self.has_clips.double().mean().item() * held_out / (held_out + CALIBRATING_CLIPS) if self.spaces else 1.0

    def scores(self, clips: Clips) -> Tensor:
        if not self.spaces:
            return super().scores(clips)
        return torch.cat([self._evidence(block) for block in clips.blocks(BLOCK_CLIPS)]) / self.usual_sharpness

    def _evidence(self, clips: Clips) -> Tensor:
        """[clips, classes]. A clip's highest value is the log of the odds that it is of that class at all."""
        evidence = torch.zeros(len(clips), len(self.has_clips), dtype=torch.float64, device=self.device)
        prior = torch.zeros_like(evidence)
        for space, points, has in each_space(self.spaces, clips):
            by_name, by_likeness, trust = has * space.by_name(points), has * space.by_likeness(points), space.trust
            evidence += torch.lerp(
                by_likeness, by_name + (LIKENESS_SHARE * by_likeness).clamp(max=MOST_LIKENESS), trust
            )
            # Where a name says nothing, the first clips stand in for it.
            own = torch.lerp(by_likeness / space.counts.clamp(min=1), by_name, trust)
            prior += self.settings.name_weight * own / (1 + space.counts / FADING_CLIPS).sqrt()
        if self.has_begun:
            taught = self.has_clips.nonzero()[:, 0]
            ranking = self.usual_sharpness * super().scores(clips)[:, taught] + prior[:, taught]
            best, winner = ranking.max(1, keepdim=True)
            evidence[:, taught] = ranking - best + evidence.gather(1, taught[winner])
        return evidence

    def weights(self) -> Tensors:
        return (
            (super().weights() if self.has_begun else {}) | space_tensors(self.spaces) | {"has_clips": self.has_clips}
        )

    def carried(self) -> Tensors:
        return super().carried() if self.has_begun else {}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        self.spaces, self.has_clips = restored_spaces(self, weights), weights["has_clips"].to(self.device)
        if self.has_begun:
            super().restore(weights, carried)
