"""IL2M (Belouadah and Popescu 2019): replay, with old classes' scores restored from stored statistics."""

import torch
from torch import Tensor

from avlearn.config.methods import ReplaySettings
from avlearn.methods.learner import Tensors
from avlearn.methods.neural import class_means
from avlearn.methods.rehearsal import MixedRehearsal
from avlearn.models.clips import Clips


def ratio(above: Tensor, below: Tensor) -> Tensor:
    """Scores are raw logits, whose ratio means something only if both are positive. Otherwise 1."""
    return torch.where((above > 0) & (below > 0), above / below, 1)


class IL2M(MixedRehearsal[ReplaySettings]):
    statistics: Tensor  # [2, classes]: when each was learnt, its own mean score and the model's confidence
    factors: Tensor  # [old classes]

    def _own_scores(self, clips: Clips) -> tuple[Tensor, Tensor]:
        """Each class's mean score on its own clips, and the mean top score."""
        logits = super().scores(clips)
        return class_means(logits, clips.labels, logits.shape[1]).diagonal(), logits.amax(1).mean()

    def after_phase(self, clips: Clips, capacity: int) -> None:
        own, confidence = self._own_scores(clips)
        if self.memory:
            own_then, confidence_then = self.statistics
            own_now = self._own_scores(self.memory)[0][: len(own_then)]
            self.factors = ratio(own_then, own_now) * ratio(confidence, confidence_then)
        else:
            self.factors, self.statistics = own.new_empty(0), own.new_empty(2, 0)
        learnt = torch.stack([own, confidence.expand_as(own)])[:, len(self.factors) :]
        self.statistics = torch.cat([self.statistics, learnt], dim=1)
        super().after_phase(clips, capacity)

    def scores(self, clips: Clips) -> Tensor:
        logits, old = super().scores(clips), len(self.factors)
        logits[logits.argmax(1) >= old, :old] *= self.factors
        return logits

    def weights(self) -> Tensors:
        return super().weights() | {"statistics": self.statistics, "factors": self.factors}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        self.statistics, self.factors = weights["statistics"].to(self.device), weights["factors"].to(self.device)
