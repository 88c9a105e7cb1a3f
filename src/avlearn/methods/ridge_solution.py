"""From the running sums to ridge's classifier, and from that to scores."""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from avlearn.methods.scatter import Solution, Statistics, System

# Related clips make the labels look surer than they are, so no lower one is tried.
PENALTIES = (0.1, 0.3, 1.0, 3.0)
# A lost sound track must not outweigh the picture, so no class is taken never or always to have sound.
LEAST_SHARE = 0.1
USUAL_CLIPS = 20  # are added to each class, with sound as often as all clips, so that a few mute ones mean little


class Block(NamedTuple):
    """Consecutive columns of a design matrix that are scaled together: one stream, or its random features."""

    width: int
    is_sound: bool
    weight: float


def _per_column(blocks: list[Block], values: list[float] | list[bool] | Tensor, like: Tensor) -> Tensor:
    widths = torch.tensor([block.width for block in blocks], device=like.device)
    return torch.as_tensor(values, device=like.device, dtype=like.dtype).repeat_interleave(widths)


class Moments:
    """Treats every class as equally large, and a clip without sound as having its class's mean sound."""

    def __init__(self, statistics: Statistics, blocks: list[Block]) -> None:
        sums, sizes = statistics.sums, statistics.counts
        is_sound = _per_column(blocks, [block.is_sound for block in blocks], sums)
        present = torch.stack([1 - is_sound, torch.ones_like(is_sound)])  # [without or with sound, columns]
        counts = sizes @ present
        means = sums.sum(1) / counts.clamp(min=1)
        self.centre = means.sum(0) / (counts > 0).sum(0).clamp(min=1)
        self._offsets, self._clips = (means - self.centre) * (counts > 0), counts.sum(0)

        roots, is_mixed = sizes.sqrt()[:, :, None], sizes.all(1)
        cell_offsets = ((sums / roots.clamp(min=1) - roots * means[:, None]) * present)[is_mixed].flatten(0, 1)
        self._total, self._classes = int(sizes.sum()), int(sizes.any(1).sum())
        self.class_size = sizes.sum() / self._classes
        between = self.class_size.sqrt() * self._offsets
        self._system = System(statistics, torch.cat([cell_offsets, between]), [block.width for block in blocks])

    def solve(self, blocks: list[Block], penalty: float | None) -> Tensor:
        """[columns, classes]: ridge regression onto one-hot labels, for the rows that `score` makes.

        Each block is first scaled to its share of a total variance of 1. Each class's column is then
        scaled as if its mean had unit length in the ridge metric, so tight or distant classes do not dominate.
        """

        def by_block(values: Tensor) -> Tensor:
            return torch.stack([part.sum() for part in values.split([block.width for block in blocks])])

        weights = normalize(self.centre.new_tensor([b.weight for b in blocks]) * (by_block(self._clips) > 0), dim=0)
        totals = by_block(self._system.variances / self._clips.clamp(min=1))
        scales = torch.where(totals > 1e-12 * by_block(self.centre.square()), weights * totals.rsqrt(), 0)
        targets = (self._offsets * _per_column(blocks, scales, self.centre)).T
        solve = cache(self._system.solver(scales, targets))
        columns = solve(penalty or self._likeliest_penalty(solve, targets)).columns
        lengths = (columns * targets).sum(0).clamp(min=1e-24).sqrt()
        return _per_column(blocks, weights, self.centre)[:, None] * columns / lengths

    def _likeliest_penalty(self, solve: Callable[[float], Solution], targets: Tensor) -> float:
        """By the labels' marginal likelihood, which needs only the sums. It has one peak, which bisection finds."""

        def surprise(penalty: float) -> float:
            explained = (self.class_size * (solve(penalty).columns * targets).sum()).item() / max(self._classes - 1, 1)
            return (self._total - 1) * math.log(max(1 - explained, 1e-12)) + solve(penalty).complexity

        def is_past_the_peak(k: int) -> bool:
            return surprise(PENALTIES[k]) <= surprise(PENALTIES[k + 1])

        return PENALTIES[bisect_left(range(len(PENALTIES) - 1), True, key=is_past_the_peak)]


def silence_evidence(counts: Tensor) -> Tensor:
    """[without or with sound, classes]: the log of that kind's share of a class's clips, less its mean over classes."""
    counts = counts + USUAL_CLIPS * counts.sum(0) / counts.sum()
    shares = LEAST_SHARE + (1 - 2 * LEAST_SHARE) * counts / counts.sum(1, keepdim=True)
    return (shares.log() - shares.log().mean(0)).T


def score(rows: Tensor, has_sound: Tensor, blocks: list[Block], centre: Tensor, head: Tensor) -> Tensor:
    """[clips, classes], from each block centred and at unit length; missing sound adds nothing."""
    parts = (rows - centre).split([block.width for block in blocks], dim=1)
    units = [
        normalize(part) * (has_sound | (not block.is_sound))[:, None] for part, block in zip(parts, blocks, strict=True)
    ]
    return torch.cat(units, dim=1) @ head
