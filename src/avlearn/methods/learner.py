"""What every method is to the code that runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ClassVar, Generic, Self, TypeVar

import torch
from torch import Tensor

from avlearn.config.methods import MethodSettings
from avlearn.hashing import derive_seed
from avlearn.models.clips import Clips, FeatureStream

S = TypeVar("S", bound=MethodSettings)
Tensors = dict[str, Tensor]


def _unrecorded(curve: str, value: float, step: int) -> None:
    pass


class Learner(ABC, Generic[S]):
    """Learns phase by phase. Classes are numbered from 0 in the order in which they arrive."""

    # An upper bound, not an incremental method: each phase is given the earlier classes' clips too.
    sees_all_clips: ClassVar[bool] = False
    # How many more times it is worth training to calibrate its probabilities.
    calibration_folds: ClassVar[int] = 2
    # What its scores are multiplied by before a softmax when no clip could be held out.
    usual_sharpness: ClassVar[float] = 1.0

    def __init__(self, settings: S, streams: list[FeatureStream], seed: int, device: torch.device) -> None:
        """A method that chooses some of its settings replaces `settings` with the result, which is then saved."""
        self.settings, self.streams, self.seed, self.device = settings, streams, seed, device
        self.phase = 0  # the one being learnt, or the next
        self.pretrained: Tensors = {}  # for streams of activations: the layers that they enter, as "stream.key"
        self.record: Callable[[str, float, int], None] = _unrecorded  # takes a curve's name, a value and a step

    def learn(self, clips: Clips, classes: int, capacity: int, base: Tensors | None = None) -> None:
        """One phase, after which `classes` classes are known and at most `capacity` clips are kept.

        `base` is the weights of a base phase that was trained on these clips with the same settings.
        """
        self._learn(clips.to(self.device), classes, capacity, base)
        self.phase += 1

    def untaught(self) -> Self:
        twin = type(self)(self.settings, self.streams, self.seed, self.device)
        twin.pretrained = self.pretrained
        return twin

    @contextmanager
    def seeded(self, purpose: str) -> Iterator[None]:
        """Random numbers that depend only on the seed, the phase and their purpose, so resuming is exact."""
        with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
            torch.manual_seed(derive_seed(self.seed, self.phase, purpose))
            yield

    @abstractmethod
    def _learn(self, clips: Clips, classes: int, capacity: int, base: Tensors | None) -> None: ...

    @abstractmethod
    def scores(self, clips: Clips) -> Tensor:
        """[clips, classes] for clips on `device`; the highest is the prediction."""

    @abstractmethod
    def weights(self) -> Tensors:
        """What predicting needs."""

    def carried(self) -> Tensors:
        """What else the next phase needs."""
        return {}

    @abstractmethod
    def restore(self, weights: Tensors, carried: Tensors) -> None: ...
