"""`ridge`, with each class's name as a prior. A class may have a name and no clips."""

import torch
from torch import Tensor

from avlearn.config.methods.closed_form import NamedRidgeSettings
from avlearn.methods.closed_form import BLOCK_CLIPS, present
from avlearn.methods.familiarity import Assessment
from avlearn.methods.learner import Tensors
from avlearn.methods.names import Spaces, each_space, presumed_odds, renamed, restored_spaces, space_tensors
from avlearn.methods.ridge import Ridge
from avlearn.models.clips import Clips

CALIBRATING_CLIPS = 20  # so many held-out clips count as much as the backbone's own temperature
FADING_CLIPS = 10  # with three times as many, a class's name counts half
# Beside a name that is right, likeness says little that is new. It must also add little, or a class with clips would
# take those of a similar class that has only a name.
LIKENESS_SHARE, MOST_LIKENESS = 0.3, 1.0
# For telling known classes from others. An unusual clip fits everyday sentences badly, and so lifts every name above
# them, which its plainness makes up for. A blank picture fits them all, and must not gain much by that.
RIDGE_WEIGHT, PLAINNESS_WEIGHT, MOST_PLAINNESS = 1.3, 1.8, 2.0


class NamedRidge(Ridge):
    """Ridge and the names choose among the classes that have clips. The winner then meets those that have none.

    Ridge's scores cannot decide that second contest, because they only compare its own classes with each other.
    """

    settings: NamedRidgeSettings
    spaces: Spaces = {}  # noqa: RUF012 (replaced, and never changed)
    has_clips = torch.zeros(0, dtype=torch.bool)  # for each class

    def _learn(self, clips: Clips, classes: int, capacity: int, base: Tensors | None) -> None:
        self.spaces = renamed(self.spaces, self.streams, self.names, classes, clips.labels)
        self._count(clips, 1)
        if len(clips):
            super()._learn(clips, classes, capacity, base)
        known = self.has_clips.nonzero()[:, 0].to(self.device)
        self.has_clips = torch.cat([known, clips.labels]).bincount(minlength=classes) > 0

    def _count(self, clips: Clips, sign: int) -> None:
        for block in clips.blocks(BLOCK_CLIPS):
            self.spaces = {
                stream: space.plus(block.features[stream.name][has := present(block, stream)], block.labels[has], sign)
                for stream, space in self.spaces.items()
            }

    def take_back(self, clips: Clips) -> None:
        self._count(clips, -1)
        super().take_back(clips)
        self.has_clips = self.clips_by_class(len(self.has_clips)) > 0

    def regroup(self, members: Tensor) -> None:
        """`names` must be those of the new classes already."""
        members = members.to(self.device)
        self.spaces = {
            stream: space.regrouped(members, self.names[f"{stream.name}.names"].to(self.device))
            for stream, space in self.spaces.items()
        }
        if self.has_begun:
            super().regroup(members)
        self.has_clips = members @ self.has_clips.to(members) > 0

    @property
    def has_begun(self) -> bool:
        return bool(self.has_clips.any())

    def calibration_share(self, held_out: int) -> float:
        """The backbone's logits are nearly calibrated already, and held-out clips say nothing of classes with none."""
        return self.has_clips.double().mean().item() * held_out / (held_out + CALIBRATING_CLIPS) if self.spaces else 1.0

    def scores(self, clips: Clips) -> Tensor:
        return self.assess(clips).scores

    def assess(self, clips: Clips) -> Assessment:
        if not self.spaces:
            return Assessment(scores := super().scores(clips), scores)
        parts = zip(*map(self._assess, clips.blocks(BLOCK_CLIPS)), strict=True)
        return Assessment(*map(torch.cat, parts))

    def _assess(self, clips: Clips) -> tuple[Tensor, Tensor, Tensor]:
        evidence = torch.zeros(len(clips), len(self.has_clips), dtype=torch.float64, device=self.device)
        prior, plainness = torch.zeros_like(evidence), torch.zeros_like(evidence)
        for space, points, has in each_space(self.spaces, clips):
            by_name, by_likeness, trust = has * space.by_name(points), has * space.by_likeness(points), space.trust
            evidence += by_likeness.lerp(by_name + (LIKENESS_SHARE * by_likeness).clamp(max=MOST_LIKENESS), trust)
            # Where a name says nothing, the first clips stand in for it.
            own = torch.lerp(by_likeness / space.counts.clamp(min=1), by_name, trust)
            prior += self.settings.name_weight * own / (1 + space.counts / FADING_CLIPS).sqrt()
            plainness += has * trust * space.plainness(points).clamp(max=MOST_PLAINNESS)
        scores, levels = evidence.clone(), torch.full_like(evidence, -torch.inf)
        if self.has_begun:
            taught = self.has_clips.nonzero()[:, 0]
            by_ridge = self.usual_sharpness * super().scores(clips)[:, taught]
            best, winner = (ranking := by_ridge + prior[:, taught]).max(1, keepdim=True)
            scores[:, taught] = ranking - best + evidence.gather(1, taught[winner])
            levels[:, taught] = (evidence + PLAINNESS_WEIGHT * plainness)[:, taught] + RIDGE_WEIGHT * by_ridge
        return scores / self.usual_sharpness, levels, presumed_odds(evidence)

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
