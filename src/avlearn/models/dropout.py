"""Dropout that is quick on a CPU, and that two copies of a network can share."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    lends: deque[Tensor] | None = None
    borrows: deque[Tensor] | None = None

    def forward(self, values: Tensor) -> Tensor:
        if self.borrows:
            return values * self.borrows.popleft()
        if not (self.training and self.p):
            return values
        factors = self._drawn(values)
        if self.lends is not None:
            self.lends.append(factors)
        return values * factors

    def _drawn(self, values: Tensor) -> Tensor:
        return super().forward(values.new_ones(values.shape))


class QuickDropout(Dropout):
    """For wide layers. On a CPU, torch draws 64 random bits for each value, and here four values share them."""

    def _drawn(self, values: Tensor) -> Tensor:
        if not values.is_cpu:
            return super()._drawn(values)
        bits = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
        kept = bits[: values.numel()].view(values.shape) >= int(self.p * 2**16) - 2**15
        return kept.to(values.dtype).div_(1 - self.p)


@contextmanager
def shared_dropout(first: nn.Module, second: nn.Module) -> Iterator[None]:
    """In this block, a pass through `second` drops the values that the pass through `first` before it dropped."""
    layers = [[layer for layer in network.modules() if isinstance(layer, Dropout)] for network in (first, second)]
    pairs = list(zip(*layers, strict=True))
    for lender, borrower in pairs:
        lender.lends = borrower.borrows = deque()
    try:
        yield
    finally:
        for lender, borrower in pairs:
            lender.lends = borrower.borrows = None
