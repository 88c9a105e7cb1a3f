"""Choosing exemplars."""

from collections.abc import Callable

import torch
from torch import Tensor

from avlearn.models.clips import Clips

# Given one class's clips and a count, that many row numbers, most valuable first.
Selector = Callable[[Clips, int], Tensor]


def at_random(clips: Clips, count: int) -> Tensor:
    return torch.randperm(len(clips))[:count]


def refill(memory: Clips | None, new: Clips, share: int, select: Selector) -> Clips:
    """Up to `share` exemplars a class: selected where there are new clips, else the first of those kept."""
    pool = new if memory is None else memory + new
    arriving = set(new.labels.tolist())
    kept = []
    for label in pool.labels.unique().tolist():
        rows = (pool.labels == label).nonzero()[:, 0]
        kept.append(rows[select(pool[rows], min(share, len(rows)))] if label in arriving else rows[:share])
    return pool[torch.cat(kept)]


def herd(features: Tensor, count: int) -> Tensor:
    """iCaRL's algorithm 4: each next row brings the mean of those chosen nearest to the mean of all."""
    mean, chosen = features.mean(0), torch.empty(count, dtype=torch.long, device=features.device)
    total = torch.zeros_like(mean)
    for k in range(count):
        distances = (mean - (total + features) / (k + 1)).norm(dim=1)
        chosen[k] = distances.index_fill(0, chosen[:k], torch.inf).argmin()
        total += features[chosen[k]]
    return chosen
