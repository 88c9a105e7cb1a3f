"""The two ways in which methods rehearse exemplars."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from avlearn.config.methods import ReplaySettings
from avlearn.methods.exemplars import at_random, herd, refill
from avlearn.methods.learner import Tensors
from avlearn.methods.neural import NeuralLearner
from avlearn.models.clips import Clips, nest, unnest


class Rehearsal[S: ReplaySettings](NeuralLearner[S]):
    """A method that keeps exemplars: either equal shares of a fixed total, or a fixed number for each class.

    Attributes:
        memory: The exemplars, or None before any have been chosen.
    """

    memory: Clips | None = None

    def remember(self, clips: Clips, total: int) -> None:
        pool = self.memory + clips if self.memory else clips
        self.memory = pool[self.equal_shares(pool, clips, total)]

    def equal_shares(self, pool: Clips, new: Clips, total: int) -> Tensor:
        select = self._by_herding if self.settings.exemplars == "herding" else at_random
        share = self.settings.exemplars_per_class
        return refill(pool, new, total // self.model.head.classes if share is None else share, select)

    def memory_rows(self) -> Tensor:
        """The row numbers of a random batch of exemplars."""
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


class MixedRehearsal[S: ReplaySettings](Rehearsal[S]):
    """Shuffles the exemplars in with the new clips, as iCaRL does. New exemplars are chosen after each phase."""

    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        return clips + self.memory if self.memory else clips

    def after_phase(self, clips: Clips, capacity: int) -> None:
        self.remember(clips, capacity)


class DistillingRehearsal[S: ReplaySettings](MixedRehearsal[S]):
    """A mixed memory, for a `loss` that calls `old_output`."""

    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        clips = super().before_phase(clips, capacity)
        return self.with_old_outputs(clips) if self.phase else clips


class BalancedRehearsal[S: ReplaySettings](Rehearsal[S]):
    """Keeps a memory in which old and new classes are equally common, as CCIL does.

    The new classes' exemplars are chosen before each increment. `loss` draws from the memory with `memory_batch`.
    """

    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        if self.phase:
            self.remember(clips, capacity)
        return clips

    def after_phase(self, clips: Clips, capacity: int) -> None:
        if not self.phase:  # the base phase rehearses nothing, and herding needs its trained network
            self.remember(clips, capacity)

    def memory_batch(self) -> Clips:
        """A random batch of exemplars, of up to `batch_size` clips."""
        assert self.memory
        return self.memory[self.memory_rows()]
