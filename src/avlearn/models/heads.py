"""Classifiers that grow as classes arrive."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, normalize

# Adam moves the scale by about the learning rate a step, so it has to start near a useful value.
COSINE_SCALE = 10.0
SIMILAR_CLASSES = 5
PROXIES = 10


class Head(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(0, width))

    @property
    def classes(self) -> int:
        return len(self.weight)

    def grow(self, classes: int) -> None:
        """Add rows, drawn as `nn.Linear` draws them, until there are `classes`."""
        width = self.weight.shape[-1]
        rows = self.weight.new_empty(classes - self.classes, *self.weight.shape[1:]).uniform_(
            -(width**-0.5), width**-0.5
        )
        self.weight = nn.Parameter(torch.cat([self.weight, rows]))

    @torch.no_grad()
    def imprint(self, means: Tensor) -> None:
        """Point the last rows along their classes' mean features, at the length of the rows before them."""
        known = self.classes - len(means)
        self.weight[known:] = normalize(means) * self.weight[: known or None].norm(dim=1).mean()

    @torch.no_grad()
    def start_from_similar(self, probabilities: Tensor) -> None:
        """Eq. 8 of the three-stream paper: each last row is the mean of the old rows that its clips excite most.

        probabilities [new classes, old classes] is the old model's mean output on each new class.
        """
        known = probabilities.shape[1]
        similar = probabilities.topk(min(SIMILAR_CLASSES, known)).indices
        for parameter in self.parameters():
            if parameter.ndim:
                parameter[known:] = parameter[similar].mean(1)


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


class ProxyHead(CosineHead):
    """PODNet's classifier: several vectors a class, whose cosines are weighted by their own softmax."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.weight = nn.Parameter(torch.empty(0, PROXIES, width))

    @torch.no_grad()
    def imprint(self, means: Tensor) -> None:
        """Scatter each new class's proxies closely about its mean."""
        known = self.classes - len(means)
        directions = normalize(normalize(means)[:, None] + 0.1 * normalize(self.weight[known:], dim=2), dim=2)
        self.weight[known:] = directions * self.weight[: known or None].norm(dim=2).mean()

    def forward(self, features: Tensor) -> Tensor:
        each = cosines(features, self.weight.flatten(0, 1)).unflatten(1, (self.classes, PROXIES))
        return self.scale * (each.softmax(2) * each).sum(2)


def cosines(rows: Tensor, columns: Tensor) -> Tensor:
    return normalize(rows) @ normalize(columns).T


HEADS: dict[str, type[Head]] = {"linear": LinearHead, "cosine": CosineHead, "proxies": ProxyHead}
