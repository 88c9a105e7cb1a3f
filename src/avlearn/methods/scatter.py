"""Running sums over rows: each class's sum and count, and the scatter around the classes' means.

They are the same in any order, up to rounding, and stop growing once there are half as many rows as columns.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import pad

from avlearn.errors import UserError
from avlearn.methods.learner import Tensors
from avlearn.models.clips import Clips

PANEL, WIDE = 256, 4000
NEGLIGIBLE = 1e-12  # an axis with this share of the variance is dropped
ROUNDING = 1e-5  # of an axis's mean variance: what float32 may leave of rows that were taken out


def principal_axes(rows: Tensor) -> Tensor:
    """Rows with the same scatter, which tell no more of those given than that scatter does."""
    if len(rows) > rows.shape[1]:
        variances, axes = torch.linalg.eigh(rows.double().T @ rows.double())
        turned = (variances.clamp(min=0).sqrt()[:, None] * axes.T).float()
    else:  # any rotation keeps the scatter, so this one need not be precise
        rows = rows.float()
        turned = torch.linalg.eigh((rows @ rows.T).double()).eigenvectors.T.float() @ rows
    variances = turned.square().sum(1)
    return turned[variances > NEGLIGIBLE * variances.sum()]


def _by_cell(rows: Tensor, clips: Clips) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The cells that the rows are in, each row's place among those, and their sums and counts."""
    cells, of_row = (2 * clips.labels + clips.has_sound).unique(return_inverse=True)
    sums = rows.new_zeros(len(cells), rows.shape[1]).index_put_((of_row,), rows, accumulate=True)
    return cells, of_row, sums, of_row.bincount()


def _offsets(
    rows: Tensor, of_row: Tensor, sums: Tensor, counts: Tensor, others: Tensor, other_counts: Tensor
) -> Tensor:
    """Rows whose scatter is what these add to cells that hold some others, given the sums and counts of both."""
    means, before = sums / counts[:, None], other_counts[:, None]
    # Chan's update in one piece: this origin also adds the scatter between a cell's old and new means.
    shift = (means - others / before.clamp(min=1)) * (before / (before + counts[:, None])).sqrt()
    return (rows - (means - shift)[of_row]).float()


def _without(axes: Tensor, rows: Tensor) -> Tensor:
    """Axes of the scatter of `axes` less that of `rows`, which lie in their span."""
    basis, coordinates = torch.linalg.qr(axes.double().T)
    along = rows.double() @ basis
    variances, turns = torch.linalg.eigh(coordinates @ coordinates.T - along.T @ along)
    is_left = variances > ROUNDING * coordinates.square().sum() / max(len(axes), 1)
    return (variances[is_left, None].sqrt() * (basis @ turns[:, is_left]).T).float()


def _lower(columns: int, device: torch.device) -> Tensor:
    return torch.ones(columns, columns, dtype=torch.bool, device=device).tril_()


@dataclass(frozen=True)
class Statistics:
    """A *cell* is a class's rows without sound, or those with. The scatter within cells is `dense` + axesᵀ axes.

    That scatter is centred, so float32 holds it well.
    """

    sums: Tensor  # float64 [classes, 2, columns]
    counts: Tensor  # float64 [classes, 2]
    axes: Tensor  # [rank, columns]; none once `dense` is the smaller form
    dense: Tensor | None = None  # [columns, columns], of which only the lower triangle is read

    @classmethod
    def empty(cls, columns: int, device: torch.device) -> Self:
        sums, counts = (torch.zeros(shape, dtype=torch.float64, device=device) for shape in [(0, 2, columns), (0, 2)])
        return cls(sums, counts, torch.zeros(0, columns, device=device))

    def plus(self, blocks: Iterable[tuple[Tensor, Clips]], classes: int, is_kept: bool = True) -> Self:
        """With more float64 rows. Until the result `is_kept`, its axes may be the rows themselves."""
        more = classes - len(self.sums)
        sums, counts = pad(self.sums, (0, 0, 0, 0, 0, more)).flatten(0, 1), pad(self.counts, (0, 0, 0, more)).flatten()
        pending, dense = [self.axes], None if self.dense is None else self.dense.clone()
        for rows, clips in blocks:
            cells, of_row, own_sums, added = _by_cell(rows, clips)
            pending.append(_offsets(rows, of_row, own_sums, added, sums[cells], counts[cells]))
            sums[cells], counts[cells] = sums[cells] + own_sums, counts[cells] + added
            if dense is not None or sum(map(len, pending)) > rows.shape[1] / 2:
                dense = pending[0].new_zeros(rows.shape[1], rows.shape[1]) if dense is None else dense
                add_scatter(dense, torch.cat(pending))
                pending = [self.axes[:0]]
        axes = torch.cat(pending)
        axes = principal_axes(axes) if is_kept and len(axes) else axes
        return type(self)(sums.unflatten(0, (-1, 2)), counts.view(-1, 2), axes, dense)

    def minus(self, blocks: Iterable[tuple[Tensor, Clips]]) -> Self:
        """Without some of the rows that were added."""
        sums, counts, taken = self.sums.flatten(0, 1).clone(), self.counts.flatten().clone(), []
        dense = None if self.dense is None else self.dense.clone()
        for rows, clips in blocks:
            cells, of_row, own_sums, removed = _by_cell(rows, clips)
            if (counts[cells] < removed).any():
                raise UserError("These clips are not those that the model learnt: one has gained or lost its sound.")
            counts[cells] -= removed
            sums[cells] = (sums[cells] - own_sums) * (counts[cells, None] > 0)
            taken.append(_offsets(rows, of_row, own_sums, removed, sums[cells], counts[cells]))
            if dense is not None:
                add_scatter(dense, taken.pop(), sign=-1)
        axes = _without(self.axes, torch.cat(taken)) if taken else self.axes
        return type(self)(sums.unflatten(0, (-1, 2)), counts.view(-1, 2), axes, dense)

    def regrouped(self, members: Tensor) -> Self:
        """`members` is [new classes, classes]. The scatter between merged classes becomes scatter within one."""
        members = members[:, : len(self.sums)]
        sums, counts = torch.einsum("nc,csw->nsw", members, self.sums), members @ self.counts
        new, old = (members * (members.sum(1, keepdim=True) > 1)).nonzero().T
        own, whole = self.sums[old] / self.counts[old, :, None].clamp(min=1), sums / counts[..., None].clamp(min=1)
        between = ((own - whole[new]) * self.counts[old, :, None].sqrt()).flatten(0, 1).float()
        if self.dense is None:
            axes = torch.cat([self.axes, between])
            return type(self)(sums, counts, principal_axes(axes) if len(axes) else axes)
        add_scatter(dense := self.dense.clone(), between)
        return type(self)(sums, counts, self.axes, dense)

    def variances(self) -> Tensor:
        """The scatter's diagonal."""
        own = self.axes.double().square().sum(0)
        return own if self.dense is None else own + self.dense.diagonal()

    def tensors(self) -> Tensors:
        packed = {} if self.dense is None else {"triangle": self.dense[_lower(len(self.dense), self.dense.device)]}
        return {"sums": self.sums, "counts": self.counts, "axes": self.axes, **packed}

    @classmethod
    def from_tensors(cls, saved: Tensors, device: torch.device) -> Self:
        saved = {name: tensor.to(device) for name, tensor in saved.items()}
        sums, counts, columns, dense = saved["sums"], saved["counts"], saved["sums"].shape[2], None
        if "gram" in saved:  # format 1 has the sum of xxᵀ
            cells = (sums / counts.sqrt().clamp(min=1)[:, :, None]).flatten(0, 1)
            return cls(sums, counts, cls.empty(columns, device).axes, (saved["gram"] - cells.T @ cells).float())
        if "triangle" in saved:
            dense = (
                saved["axes"].new_zeros(columns, columns).masked_scatter_(_lower(columns, device), saved["triangle"])
            )
        return cls(sums, counts, saved["axes"], dense)


def add_scatter(total: Tensor, rows: Tensor, sign: int = 1) -> None:
    """Add rowsᵀ rows to the lower triangle, which is half the work of the whole product."""
    for start in range(0, rows.shape[1], PANEL):
        stop = start + PANEL
        total[start:stop, :stop].addmm_(rows[:, start:stop].T, rows[:, :stop], alpha=sign)


class Solution(NamedTuple):
    columns: Tensor
    complexity: float  # log det(1 + scatter / penalty)


class System:
    """Ridge regression's equations, for a scatter that is the `statistics`' plus that of some `further` rows."""

    def __init__(self, statistics: Statistics, further: Tensor, widths: list[int]) -> None:
        """`widths` divides the columns into blocks, each of which `solver` may scale."""
        self._dense, self._widths = statistics.dense, widths
        self._rows = torch.cat([statistics.axes.double(), further])
        self.variances = statistics.variances() + further.square().sum(0)
        if self._dense is None:  # with few rows, a system of their number gives the same solution
            self._kernels = torch.stack([part @ part.T for part in self._rows.split(widths, dim=1)])

    def solver(self, scales: Tensor, targets: Tensor) -> Callable[[float], Solution]:
        """For any penalty, (scaled scatter + penalty)⁻¹ targets. targets is [columns, classes], and already scaled."""
        scale = scales.repeat_interleave(torch.tensor(self._widths, device=scales.device))[:, None]
        if self._dense is not None:
            # Factoring a wide one is most of a phase's work, and float32 adds little to its stored rounding.
            kind = torch.float32 if len(targets) > WIDE else torch.float64
            add_scatter(scatter := self._dense.to(kind, copy=True), self._rows.to(kind))
            return partial(_solved, scatter.mul_(scale.to(kind)).mul_(scale.T.to(kind)), targets.to(kind))
        kernel, along_rows = torch.tensordot(scales.square(), self._kernels, dims=1), self._rows @ (scale * targets)

        def solve(penalty: float) -> Solution:
            coefficients, complexity = _solved(kernel, along_rows, penalty)
            return Solution((targets - scale * (self._rows.T @ coefficients)) / penalty, complexity)

        return solve


def _solved(lower: Tensor, targets: Tensor, penalty: float) -> Solution:
    diagonal = lower.diagonal().clone()
    lower.diagonal().add_(penalty)
    root, failed = torch.linalg.cholesky_ex(lower)
    lower.diagonal().copy_(diagonal)
    if failed:
        raise UserError("`penalty` is too small for these features, as rounding outweighs it. Raise it.")
    halfway = torch.linalg.solve_triangular(root, targets, upper=False)
    complexity = (root.diagonal().double().square() / penalty).log().sum().item()
    return Solution(torch.linalg.solve_triangular(root.T, halfway, upper=True).double(), complexity)
