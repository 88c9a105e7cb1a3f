"""Inputs of different lengths. They are padded to one shape with NaN, which is cut off before a network sees them."""

import torch
from torch import Tensor, nn


def filled(row: Tensor, length: int) -> Tensor:
    return nn.functional.pad(row, (0, length - row.shape[-1]), value=torch.nan)


def _lengths(rows: Tensor) -> Tensor:
    return rows.isnan().logical_not().sum(1)


def trimmed(row: Tensor) -> Tensor:
    """[1, length] from one filled row."""
    return row[:, : int(_lengths(row))]


class AtOwnLength(nn.Module):
    """Runs rows of equal length together. The network's output has one shape whatever the length."""

    def __init__(self, network: nn.Module, trial_lengths: tuple[int, ...]) -> None:
        """A converted copy of the network has to agree with it at each of `trial_lengths`."""
        super().__init__()
        self.network, self.trial_lengths = network, trial_lengths

    def forward(self, rows: Tensor) -> Tensor:
        lengths, order = _lengths(rows).sort()
        distinct, counts = (part.tolist() for part in lengths.unique_consecutive(return_counts=True))
        outputs = [self.network(rows[own, :length]) for length, own in zip(distinct, order.split(counts), strict=True)]
        return torch.cat(outputs)[order.argsort()]
