"""FeCAM (Goswami et al. 2023): the nearest class mean, by each class's shrunk and normalised covariance."""

from collections.abc import Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import normalize

from avlearn.config.methods.closed_form import FeCAMSettings
from avlearn.methods.joined import Joined
from avlearn.methods.learner import Tensors
from avlearn.methods.scatter import principal_axes
from avlearn.models.clips import Clips


def distances(offsets: Tensor, axes: Tensor, shrinkage: float, off_diagonal: float) -> Tensor:
    """Squared Mahalanobis lengths of offsets [clips, columns], for the covariance axesᵀ axes.

    The shrunk covariance is a multiple of the identity plus a low rank, so Woodbury's identity inverts it.
    """
    columns, variances = axes.shape[1], axes.square().sum(0)
    on_diagonal = shrinkage * variances.mean().item() or 1.0
    elsewhere = shrinkage * off_diagonal * (axes.sum(1).square().sum() - variances.sum()) / max(columns**2 - columns, 1)
    level = (on_diagonal - elsewhere).clamp(min=1e-6 * on_diagonal)
    basis = torch.cat([axes, axes.new_ones(1, columns)])
    signed = torch.cat([axes, elsewhere.expand(1, columns)])
    offsets = offsets * (variances + on_diagonal).sqrt()  # as dividing the covariance by its deviations would
    inner = signed @ basis.T
    inner.diagonal().add_(level)
    along = (basis @ offsets.T * torch.linalg.solve(inner, signed @ offsets.T)).sum(0)
    return (offsets.square().sum(1) - along) / level


class FeCAM(Joined[FeCAMSettings]):
    candidates: ClassVar[dict[str, list[Any]]] = Joined.candidates | {
        "shrinkage": [10.0, 1.0, 3.0, 30.0, 100.0],
        "off_diagonal": [1.0, 0.0],
    }
    classes: tuple[Tensor, ...] = ()  # each one's mean, and below that the axes of its covariance

    def fit(self, blocks: Iterable[tuple[Tensor, Clips]], classes: int) -> None:
        rows, labels = map(torch.cat, zip(*((rows, clips.labels) for rows, clips in blocks), strict=True))
        for label in range(len(self.classes), classes):
            own = rows[labels == label]
            mean = own.sum(0, keepdim=True) / max(len(own), 1)
            axes = principal_axes((own - mean) / max(len(own) - 1, 1) ** 0.5)
            self.classes = (*self.classes, torch.cat([mean.float(), axes]))

    def classify(self, rows: Tensor, has_sound: Tensor) -> Tensor:
        units, shrinking = normalize(rows), (self.settings.shrinkage or 1, self.settings.off_diagonal or 0)
        stored = (each.double() for each in self.classes)
        return -torch.stack([distances(units - normalize(each[:1]), each[1:], *shrinking) for each in stored], dim=1)

    def weights(self) -> Tensors:
        return super().weights() | {f"class.{label}": each for label, each in enumerate(self.classes)}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        count = sum(name.startswith("class.") for name in weights)
        self.classes = tuple(weights[f"class.{label}"].to(self.device) for label in range(count))
