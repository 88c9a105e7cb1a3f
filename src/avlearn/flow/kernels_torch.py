"""TV-L1's kernels as tensor operations, compiled on a GPU. They also run on the CPU, where they are tested.

All write in place. `flow` is [N, 2, H, W]; `dual` is [N, 4, H, W], across then down for both components.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, pad

from avlearn.flow.median import median_of_columns, sort5
from avlearn.flow.parameters import FLAT, INNER_ITERATIONS, LAMBDA, TAU, THETA

# Asking which pairs have converged waits for the GPU, so it is not done at every step.
STEPS_BETWEEN_CHECKS = 5


@cache
def _compiled(function: Callable[..., Any], device: str) -> Callable[..., Any]:
    return torch.compile(function, dynamic=True) if device == "cuda" else function


def linearize(source: Tensor, target: Tensor, flow: Tensor, data: Tensor) -> None:
    """`data` becomes the residual's constant term and the gradient of `target`, all warped by `flow`."""
    height, width = source.shape[1:]
    x, y = torch.arange(width, device=flow.device), torch.arange(height, device=flow.device)[:, None]
    grid = torch.stack([(2 * (x + flow[:, 0]) + 1) / width - 1, (2 * (y + flow[:, 1]) + 1) / height - 1], dim=3)
    data.copy_(grid_sample(target, grid, "bicubic", "zeros", align_corners=False))
    data[:, 0] -= (data[:, 1:] * flow).sum(1) + source


def _median(flow: Tensor) -> Tensor:
    height, width = flow.shape[2:]
    edged = pad(flow, (2, 2, 2, 2), mode="replicate")
    ranks = sort5(*(edged[:, :, k : k + height] for k in range(5)))
    return median_of_columns(*(tuple(rank[..., k : k + width] for k in range(5)) for rank in ranks))


def median(flow: Tensor, active: Tensor) -> None:
    flow[active] = _compiled(_median, flow.device.type)(flow[active])


def _step(data: Tensor, flow: Tensor, dual: Tensor, going: Tensor, tolerance: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    gradient, across, down = data[:, 1:], dual[:, :2], dual[:, 2:]
    residual = data[:, :1] + (gradient * flow).sum(1, keepdim=True)
    pull = (-residual / gradient.square().sum(1, keepdim=True).clamp(min=FLAT)).clamp(-LAMBDA * THETA, LAMBDA * THETA)
    divergence = across - pad(across[..., :-1], (1, 0)) + down - pad(down[:, :, :-1], (0, 0, 1, 0))
    moving = going[:, None, None, None]
    change = (pull * gradient + THETA * divergence) * moving
    flow = flow + change

    dx, dy = pad(flow.diff(dim=3), (0, 1)), pad(flow.diff(dim=2), (0, 0, 0, 1))
    rate = TAU / THETA * moving
    shrink = 1 / (1 + rate * (dx * dx + dy * dy).sqrt())
    dual = torch.cat([(across + rate * dx) * shrink, (down + rate * dy) * shrink], dim=1)
    return flow, dual, going & (change.square().sum((1, 2, 3)) > tolerance)


def iterate(data: Tensor, flow: Tensor, dual: Tensor, active: Tensor, tolerance: float) -> None:
    """Up to 30 primal-dual steps for each active pair. One whose squared change is within `tolerance` stops."""
    step, limit = _compiled(_step, flow.device.type), flow.new_tensor(tolerance)
    for _ in range(INNER_ITERATIONS // STEPS_BETWEEN_CHECKS):
        rows = active.nonzero()[:, 0]
        if not len(rows):
            return
        terms, state = data[rows], (flow[rows], dual[rows], active[rows])
        for _ in range(STEPS_BETWEEN_CHECKS):
            state = step(terms, *state, limit)
        flow[rows], dual[rows], active[rows] = state
