"""Choosing exemplars."""

from collections.abc import Callable

import torch
from torch import Tensor

from avlearn.models.clips import Clips

# Given one class's clips and a count, that many row numbers, most valuable first.
Selector = Callable[[Clips, int], Tensor]


def at_random(clips: Clips, count: int) -> Tensor:
    return torch.randperm(len(clips))[:count]


def refill(pool: Clips, new: Clips, share: int, select: Selector) -> Tensor:
    """Up to `share` rows a class of `pool`, which is the exemplars and then the new clips.

    A class with new clips is selected afresh. Any other keeps the first of its exemplars.
    """
    arriving = set(new.labels.tolist())
    kept = []
    for label in pool.labels.unique().tolist():
        rows = (pool.labels == label).nonzero()[:, 0]
        kept.append(rows[select(pool[rows], min(share, len(rows)))] if label in arriving else rows[:share])
    return torch.cat(kept)


def reservoir(kept: int, offered: int, seen: int, size: int) -> Tensor:
    """Vitter's algorithm R: rows of `kept` exemplars followed by `offered` clips, after `seen` earlier clips."""
    rows = torch.randperm(kept)[:size].tolist()
    draws = (torch.rand(offered, dtype=torch.float64) * (seen + 1 + torch.arange(offered))).long()
    for row, slot in enumerate(draws.tolist(), kept):
        if len(rows) < size:
            rows.append(row)
        elif slot < size:
            rows[slot] = row
    return torch.tensor(rows)


def herd(features: Tensor, count: int) -> Tensor:
    """iCaRL's algorithm 4: each next row brings the mean of those chosen nearest to the mean of all."""
    mean, chosen = features.mean(0), torch.empty(count, dtype=torch.long, device=features.device)
    total = torch.zeros_like(mean)
    for k in range(count):
        distances = (mean - (total + features) / (k + 1)).norm(dim=1)
        chosen[k] = distances.index_fill(0, chosen[:k], torch.inf).argmin()
        total += features[chosen[k]]
    return chosen
