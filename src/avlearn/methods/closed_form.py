"""What the methods without gradients share: pooling, and choosing their open settings by cross-validation."""

import copy
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import Any, ClassVar, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize

from avlearn.config.methods.closed_form import PooledSettings
from avlearn.errors import UserError, unknown
from avlearn.methods.learner import Learner, Tensors
from avlearn.methods.selection import HeldOut, best_in_one_pass
from avlearn.models.clips import Clips, FeatureStream

BLOCK_CLIPS = 512
# The first value of each is where the search starts, and stays without clear evidence.
STREAM_WEIGHTS = {"picture": [1.0, 0.25, 0.5, 2.0], "sound": [0.5, 0.1, 0.25, 1.0, 2.0]}
POOLING: dict[str, list[Any]] = {"normalize": ["sqrt", "unit", "none"], "pooling": ["mean", "max"]}


def normalized(snippets: Tensor, settings: PooledSettings) -> Tensor:
    """Nothing here or in `pooled` is fitted, so the order of learning cannot matter."""
    snippets = snippets.to(torch.promote_types(snippets.dtype, torch.float32))
    if settings.normalize == "sqrt":
        snippets = snippets.abs().sqrt_().copysign_(snippets)
    return snippets if settings.normalize == "none" else normalize(snippets, dim=2)


def pooled(snippets: Tensor, settings: PooledSettings) -> Tensor:
    """[clips, snippets, width] to float64 [clips, columns]."""
    if settings.pooling == "mean_std":
        return torch.cat([snippets.mean(1), snippets.std(1, correction=0)], dim=1).double()
    return (snippets.amax(1) if settings.pooling == "max" else snippets.mean(1)).double()


def present(clips: Clips, stream: FeatureStream) -> Tensor:
    return clips.has_sound | (stream.modality == "picture")


def spread(rows: Tensor) -> float:
    """The rows' root-mean-square distance from their mean, or 1 if that says nothing."""
    distance = rows.var(0, correction=0).sum().sqrt().item() if len(rows) > 1 else 0.0
    return distance if distance > 1e-6 * rows.abs().sum().item() / max(len(rows), 1) / rows.shape[1] ** 0.5 else 1.0


class ClosedForm[S: PooledSettings](Learner[S]):
    """Each clip becomes one row of numbers, and the classifier is worked out from sums over the rows."""

    calibration_folds = 4
    usual_sharpness = 10.0
    candidates: ClassVar[dict[str, list[Any]]] = POOLING

    @abstractmethod
    def begin(self, clips: Clips) -> None:
        """Fix how rows are made, given the first phase's clips."""

    @abstractmethod
    def rows(self, clips: Clips) -> Tensor: ...

    @abstractmethod
    def fit(self, blocks: Iterable[tuple[Tensor, Clips]], classes: int) -> None:
        """Add a phase's rows to what is known, and solve."""

    @abstractmethod
    def classify(self, rows: Tensor, has_sound: Tensor) -> Tensor: ...

    @property
    def has_begun(self) -> bool:
        return self.phase > 0

    def _learn(self, clips: Clips, classes: int, capacity: int, base: Tensors | None) -> None:
        if not self.has_begun:
            self.settings = self._chosen_settings(clips)
            self.begin(clips)
        self.fit(((self.rows(block), block) for block in clips.blocks(BLOCK_CLIPS)), classes)

    def scores(self, clips: Clips) -> Tensor:
        return torch.cat([self.classify(self.rows(block), block.has_sound) for block in clips.blocks(BLOCK_CLIPS)])

    def with_settings(self, settings: S) -> Self:
        return type(self)(settings, self.streams, self.seed, self.device)

    def held_out_scores(self, settings: S, held_out: HeldOut) -> list[Tensor]:
        """On each fold, from the other clips."""
        begun, clips, scores = self.with_settings(settings), held_out.clips, []
        begun.begin(clips)
        rows, labelled = begun.rows(clips), replace(clips, features={})
        for held in held_out.folds:
            (twin := copy.copy(begun)).fit([(rows[~held], labelled[~held])], held_out.classes)
            scores.append(twin.classify(rows[held], clips.has_sound[held]))
        return scores

    def _chosen_settings(self, clips: Clips) -> S:
        given, names = self.settings, [stream.name for stream in self.streams]
        fixed_weights = given.stream_weights or {}
        for name in fixed_weights.keys() - set(names):
            raise UserError(f"stream_weights: {unknown('stream', name, names)}")

        def changed(settings: S, change: dict[str, Any]) -> S:
            weights = (settings.stream_weights or {}) | change.get("stream_weights", {})
            return settings.model_copy(update=change | {"stream_weights": weights})

        weights = [
            [{"stream_weights": {stream.name: weight}} for weight in STREAM_WEIGHTS[stream.modality]]
            for stream in self.streams
            if stream.name not in fixed_weights
        ]
        others = [[{key: v} for v in values] for key, values in self.candidates.items() if getattr(given, key) is None]
        start = reduce(changed, (step[0] for step in [*weights, *others]), given)
        steps = [*(weights if len(names) > 1 else []), *others]  # a lone stream's weight changes nothing
        held_out = HeldOut(clips, self.seed)
        return best_in_one_pass(
            start, steps, changed, lambda settings: held_out.losses(self.held_out_scores(settings, held_out)), held_out
        )
