"""The two ways in which methods rehearse exemplars."""

from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.functional import normalize

from avlearn.config.methods import ReplaySettings
from avlearn.methods.exemplars import at_random, herd, refill
from avlearn.methods.learner import Tensors
from avlearn.methods.neural import NeuralLearner
from avlearn.models.clips import Clips, nest, unnest

S = TypeVar("S", bound=ReplaySettings)


class Rehearsal(NeuralLearner[S]):
    """Keeps exemplars in equal shares of a fixed total, or a fixed number a class."""

    memory: Clips | None = None

    def remember(self, clips: Clips, total: int) -> None:
        pool = self.memory + clips if self.memory else clips
        self.memory = pool[self.equal_shares(pool, clips, total)]

    def equal_shares(self, pool: Clips, new: Clips, total: int) -> Tensor:
        select = self._by_herding if self.settings.exemplars == "herding" else at_random
        share = self.settings.exemplars_per_class
        return refill(pool, new, total // self.model.head.classes if share is None else share, select)

    def memory_rows(self) -> Tensor:
        """A random batch of the exemplars."""
        assert self.memory
        return torch.randperm(len(self.memory), device=self.device)[: self.settings.batch_size]

    def _by_herding(self, clips: Clips, count: int) -> Tensor:
        return herd(normalize(self.model.embed(clips)), count)

    def carried(self) -> Tensors:
        return nest("memory", self.memory.tensors()) if self.memory else {}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        if memory := unnest("memory", carried):
            self.memory = Clips.from_tensors(memory).to(self.device)


class MixedRehearsal(Rehearsal[S]):
    """As iCaRL: exemplars are shuffled in with the new clips, and new ones are chosen after the phase."""

    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        return clips + self.memory if self.memory else clips

    def after_phase(self, clips: Clips, capacity: int) -> None:
        self.remember(clips, capacity)


class BalancedRehearsal(Rehearsal[S]):
    """As CCIL: the memory is filled before a phase, new classes included, and is drawn from at every step."""

    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        if self.phase:
            self.remember(clips, capacity)
        return clips

    def after_phase(self, clips: Clips, capacity: int) -> None:
        if not self.phase:  # the base phase rehearses nothing, and herding needs its trained network
            self.remember(clips, capacity)

    def memory_batch(self) -> Clips:
        assert self.memory
        return self.memory[self.memory_rows()]
