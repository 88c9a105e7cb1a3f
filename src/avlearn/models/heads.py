"""Classifiers that grow as classes arrive."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

# Adam moves the scale by about the learning rate a step, so it has to start near a useful value.
COSINE_SCALE = 10.0


class Head(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(0, width))

    @property
    def classes(self) -> int:
        return len(self.weight)

    def grow(self, classes: int) -> None:
        """Add rows, drawn as `nn.Linear` draws them, until there are `classes`."""
        width = self.weight.shape[1]
        rows = self.weight.new_empty(classes - self.classes, width).uniform_(-(width**-0.5), width**-0.5)
        self.weight = nn.Parameter(torch.cat([self.weight, rows]))

    @torch.no_grad()
    def imprint(self, means: Tensor) -> None:
        """Point the last rows along their classes' mean features, at the length of the rows before them."""
        known = self.classes - len(means)
        self.weight[known:] = normalize(means) * self.weight[: known or None].norm(dim=1).mean()


class LinearHead(Head):
    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.bias = nn.Parameter(torch.empty(0))

    def grow(self, classes: int) -> None:
        self.bias = nn.Parameter(nn.functional.pad(self.bias, (0, classes - self.classes)))
        super().grow(classes)

    def forward(self, features: Tensor) -> Tensor:
        return linear(features, self.weight, self.bias)


class CosineHead(Head):
    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.scale = nn.Parameter(torch.tensor(COSINE_SCALE))

    def forward(self, features: Tensor) -> Tensor:
        return self.scale * cosines(features, self.weight)


def cosines(rows: Tensor, columns: Tensor) -> Tensor:
    return normalize(rows) @ normalize(columns).T


HEADS: dict[str, type[Head]] = {"linear": LinearHead, "cosine": CosineHead}
