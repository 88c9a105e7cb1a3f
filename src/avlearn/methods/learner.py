"""The interface between a method and the code that runs it."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from avlearn.config.methods import MethodSettings
from avlearn.hashing import derive_seed
from avlearn.methods.familiarity import Assessment
from avlearn.models.clips import Clips, FeatureStream

Tensors = dict[str, Tensor]


def _unrecorded(curve: str, value: float, step: int) -> None:
    pass


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """A user's method may also draw from Python's and NumPy's generators."""
    before = random.getstate(), np.random.get_state()
    with torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed % 2**32)
        try:
            yield
        finally:
            random.setstate(before[0])
            np.random.set_state(before[1])


class Learner[S: MethodSettings](ABC):
    """The base class of every method, which learns phase by phase.

    Classes are numbered from 0 in the order in which they arrive.
    """

    # An upper bound, not an incremental method: each phase is given the earlier classes' clips too.
    sees_all_clips: ClassVar[bool] = False
    # How many cross-validation folds calibrate its probabilities. Each one costs another training.
    calibration_folds: ClassVar[int] = 2
    # What its scores are multiplied by before a softmax when no clip could be held out.
    usual_sharpness: ClassVar[float] = 1.0

    def __init__(self, settings: S, streams: list[FeatureStream], seed: int, device: torch.device) -> None:
        """A method that chooses some of its settings replaces `settings` with the result, which is then saved."""
        self.settings, self.streams, self.seed, self.device = settings, streams, seed, device
        self.phase = 0  # the one being learnt, or the next
        self.pretrained: Tensors = {}  # for streams of activations: the layers that they enter, as "stream.key"
        self.names: Tensors = {}  # for a method that reads names: those of `SharedSpace`, as "stream.field"
        self.record: Callable[[str, float, int], None] = _unrecorded  # takes a curve's name, a value and a step
        self.epoch_curves: dict[str, list[tuple[int, float]]] = {}  # the latest phase's curves, as epochs and values
        self.validation_clips: Clips | None = None  # during a phase whose best epoch is to be kept

    @classmethod
    def create(cls, settings: S, streams: list[FeatureStream], seed: int, device: torch.device) -> Self:
        """A new learner, in which any modules that `__init__` makes depend only on the seed."""
        with _seeded(derive_seed(seed, "creation"), device):
            return cls(settings, streams, seed, device)

    def learn(
        self, clips: Clips, classes: int, capacity: int, base: Tensors | None = None, validation: Clips | None = None
    ) -> None:
        """Learn one phase, after which `classes` classes are known and at most `capacity` clips are kept.

        If a base phase was already trained on these clips with the same settings, `base` holds its weights.
        With `validation` clips, the epoch that does best on them is kept.
        """
        self.epoch_curves, self.validation_clips = {}, validation.to(self.device) if validation else None
        self._learn(clips.to(self.device), classes, capacity, base)
        self.phase, self.validation_clips = self.phase + 1, None

    def note_epoch(self, curve: str, value: float, epoch: int) -> None:
        self.epoch_curves.setdefault(curve, []).append((epoch, value))
        kind, *term = curve.split("/", 1)
        self.record("/".join([kind, f"phase{self.phase}", *term]), value, epoch)

    def calibration_share(self, held_out: int) -> float:
        """How far that many held-out clips decide the sharpness of its probabilities, against `usual_sharpness`."""
        return 1.0

    def untaught(self) -> Self:
        twin = self.create(self.settings, self.streams, self.seed, self.device)
        twin.pretrained, twin.names = self.pretrained, self.names
        return twin

    def seeded(self, purpose: str) -> AbstractContextManager[None]:
        """Make random numbers depend only on the seed, the phase and `purpose`, so that a resumed run is the same."""
        return _seeded(derive_seed(self.seed, self.phase, purpose), self.device)

    @abstractmethod
    def _learn(self, clips: Clips, classes: int, capacity: int, base: Tensors | None) -> None:
        """Do the work of `learn`, with the clips already on `device`."""

    @abstractmethod
    def scores(self, clips: Clips) -> Tensor:
        """Scores of shape [clips, classes], for clips on `device`. A clip's highest score is its prediction."""

    def assess(self, clips: Clips) -> Assessment:
        """The scores, and what tells whether a clip is of any known class. By default that is the scores too."""
        return Assessment(scores := self.scores(clips), scores)

    @abstractmethod
    def weights(self) -> Tensors:
        """The tensors that `scores` needs, by name. They are saved after each phase."""

    def carried(self) -> Tensors:
        """Any other tensors that the next phase needs, such as exemplars."""
        return {}

    @abstractmethod
    def restore(self, weights: Tensors, carried: Tensors) -> None:
        """Go on from a saved phase, given what `weights` and `carried` returned after it."""
