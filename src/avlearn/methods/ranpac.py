"""RanPAC (McDonnell et al. 2023): ridge regression on a wide random ReLU layer. The backbones stay frozen."""

from collections.abc import Iterable
from typing import Any, ClassVar

from torch import Tensor

from avlearn.config.methods.closed_form import RanPACSettings
from avlearn.methods.directions import gaussian
from avlearn.methods.joined import Joined
from avlearn.methods.learner import Tensors
from avlearn.methods.scatter import Statistics, System
from avlearn.models.clips import Clips


class RanPAC(Joined[RanPACSettings]):
    candidates: ClassVar[dict[str, list[Any]]] = Joined.candidates | {"penalty": [0.5, 0.02, 0.1, 2.0, 8.0]}

    def begin(self, clips: Clips) -> None:
        super().begin(clips)
        self.statistics = Statistics.empty(self.settings.random_features, self.device)

    def projection(self) -> Tensor:
        return gaussian(f"ranpac {self.seed}", len(self.centre), self.settings.random_features, self.device)

    def rows(self, clips: Clips) -> Tensor:
        return (super().rows(clips).float() @ self.projection()).relu_().double()

    def fit(self, blocks: Iterable[tuple[Tensor, Clips]], classes: int) -> None:
        self.statistics = known = self.statistics.plus(blocks, classes)
        cells = (known.sums / known.counts.sqrt().clamp(min=1)[:, :, None])[known.counts > 0]
        system, clips = System(known, cells, [self.settings.random_features]), known.counts.sum()
        variance = (system.variances / clips - (known.sums.sum((0, 1)) / clips).square()).sum().item()
        penalty = (self.settings.penalty or 0) * (variance if variance > 1e-9 else 1)
        self.head = system.solver(cells.new_ones(1), known.sums.sum(1).T)(penalty).columns

    def classify(self, rows: Tensor, has_sound: Tensor) -> Tensor:
        return rows @ self.head

    def weights(self) -> Tensors:
        return super().weights() | {"head": self.head}

    def carried(self) -> Tensors:
        return self.statistics.tensors()

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        self.head, self.statistics = weights["head"].to(self.device), Statistics.from_tensors(carried, self.device)
