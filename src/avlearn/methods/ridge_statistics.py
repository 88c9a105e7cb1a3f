"""Ridge regression from running sums, which are the same in any order and do not grow with the clips."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

PANEL = 256


class Block(NamedTuple):
    """Consecutive columns of a design matrix that are scaled together: one stream, or the random features."""

    width: int
    is_sound: bool
    weight: float


def _per_column(blocks: list[Block], values: list[float] | list[bool] | Tensor, like: Tensor) -> Tensor:
    widths = torch.tensor([block.width for block in blocks], device=like.device)
    return torch.as_tensor(values, device=like.device, dtype=like.dtype).repeat_interleave(widths)


@dataclass
class Statistics:
    gram: Tensor  # [columns, columns]: the lower triangle of the sum of xxᵀ; the rest is not read
    sums: Tensor  # [classes, 2, columns]: the sum of x over a class's clips without sound, and with
    counts: Tensor  # [classes, 2]

    @classmethod
    def empty(cls, columns: int, device: torch.device) -> Self:
        shapes = [(columns, columns), (0, 2, columns), (0, 2)]
        return cls(*(torch.zeros(shape, dtype=torch.float64, device=device) for shape in shapes))

    def add(self, rows: Tensor, labels: Tensor, has_sound: Tensor, classes: int) -> None:
        """rows: float64 [clips, columns], zero in the sound's columns where there is none."""
        self.sums = pad(self.sums, (0, 0, 0, 0, 0, classes - len(self.sums)))
        self.counts = pad(self.counts, (0, 0, 0, classes - len(self.counts)))
        for start in range(0, rows.shape[1], PANEL):  # half the work of the whole product
            stop = start + PANEL
            self.gram[start:stop, :stop].addmm_(rows[:, start:stop].T, rows[:, :stop])
        self.sums.index_put_((labels, has_sound.long()), rows, accumulate=True)
        self.counts.index_put_((labels, has_sound.long()), rows.new_ones(len(rows)), accumulate=True)

    def moments(self, blocks: list[Block]) -> "Moments":
        """Treats every class as equally large, and a clip without sound as having its class's mean sound."""
        is_sound = _per_column(blocks, [block.is_sound for block in blocks], self.gram)
        present = torch.stack([1 - is_sound, torch.ones_like(is_sound)])  # [without or with sound, columns]
        counts = self.counts @ present
        means = self.sums.sum(1) / counts.clamp(min=1)
        centre = means.sum(0) / (counts > 0).sum(0).clamp(min=1)
        offsets = (means - centre) * (counts > 0)

        roots = self.counts.sqrt()[:, :, None]
        cells = self.sums / roots.clamp(min=1)
        cell_offsets = ((cells - roots * means[:, None]) * present).flatten(0, 1)
        within = self.gram.tril().add_(self.gram.tril(-1).T)
        within.addmm_(cells.flatten(0, 1).T, cells.flatten(0, 1), alpha=-1).addmm_(cell_offsets.T, cell_offsets)
        class_size = self.counts.sum() / self.counts.any(1).sum()
        return Moments(centre, offsets, within.addmm_(class_size * offsets.T, offsets), counts.sum(0))


class Moments(NamedTuple):
    centre: Tensor  # [columns]: the mean of the class means
    offsets: Tensor  # [classes, columns]: class means less the centre
    scatter: Tensor  # [columns, columns]: XᵀX of the centred clips, for equally large classes
    clips: Tensor  # [columns]: how many clips have each column

    def solve(self, blocks: list[Block], penalty: float) -> Tensor:
        """[columns, classes]: ridge regression onto one-hot labels, for the rows that `score` makes.

        Each block is first scaled to its share of a total variance of 1. Each class's column is then
        scaled as if its mean had unit length in the ridge metric, so tight or distant classes do not dominate.
        """
        has_clips = torch.stack([part.any() for part in self.clips.split([block.width for block in blocks])])
        weights = normalize(self.centre.new_tensor([block.weight for block in blocks]) * has_clips, dim=0)
        variances = (self.scatter.diagonal() / self.clips.clamp(min=1)).split([block.width for block in blocks])
        totals = torch.stack([variance.sum() for variance in variances])
        noise = 1e-12 * torch.stack([part.square().sum() for part in self.centre.split([b.width for b in blocks])])
        scale = _per_column(blocks, torch.where(totals > noise, weights * totals.rsqrt(), 0), self.centre)

        system = (self.scatter * scale).mul_(scale[:, None])
        system.diagonal().add_(penalty)
        targets = (self.offsets * scale).T
        columns = torch.cholesky_solve(targets, torch.linalg.cholesky(system))
        lengths = (columns * targets).sum(0).clamp(min=1e-24).sqrt()
        return _per_column(blocks, weights, self.centre)[:, None] * columns / lengths


def score(rows: Tensor, has_sound: Tensor, blocks: list[Block], centre: Tensor, head: Tensor) -> Tensor:
    """[clips, classes], from each block centred and at unit length; missing sound adds nothing."""
    parts = (rows - centre).split([block.width for block in blocks], dim=1)
    units = [
        normalize(part) * (has_sound | (not block.is_sound))[:, None] for part, block in zip(parts, blocks, strict=True)
    ]
    return torch.cat(units, dim=1) @ head
