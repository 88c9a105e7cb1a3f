"""Random directions that need not be stored, as a hash gives the same ones on every machine and in every release."""

import hashlib
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

LEVELS = 2**16


def _uniform(name: str, count: int) -> Tensor:
    """Whole numbers below `LEVELS`."""
    return torch.from_numpy(np.frombuffer(hashlib.shake_128(name.encode()).digest(2 * count), "<u2").astype(np.int32))


@lru_cache(8)
def gaussian(name: str, rows: int, columns: int, device: torch.device) -> Tensor:
    quantiles = torch.special.ndtri((torch.arange(LEVELS, dtype=torch.float64) + 0.5) / LEVELS).float()
    return quantiles.index_select(0, _uniform(name, rows * columns)).view(rows, columns).to(device)


def angles(name: str, count: int, device: torch.device) -> Tensor:
    return (_uniform(name, count) * (2 * torch.pi / LEVELS)).to(device)
