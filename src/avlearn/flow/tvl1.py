"""The TV-L1 solver. The schedule is here, once; a device supplies three kernels."""

from types import ModuleType

import torch
from torch import Tensor
from torch.nn.functional import interpolate, pad

from avlearn.flow.parameters import EPSILON, OUTER_ITERATIONS, SCALE_STEP, SCALES, SMALLEST_SIDE, WARPS


def kernels_for(device: torch.device) -> ModuleType:
    if device.type == "cpu":
        from avlearn.flow import kernels_numba

        return kernels_numba
    from avlearn.flow import kernels_triton

    return kernels_triton


@torch.no_grad()
def tvl1(pairs: Tensor) -> Tensor:
    """Flow [N, (x, y), H, W] in pixels, from grey pairs [N, 2, H, W] with values from 0 to 255.

    Each pair stops iterating on its own, so its flow does not depend on its batch.
    """
    if not pairs.isfinite().all():
        raise ValueError("the frames must be finite")
    kernels = kernels_for(pairs.device)
    levels = _pyramid(pairs.float().contiguous())
    flow = torch.zeros_like(levels[-1])
    for level in reversed(levels):
        if flow.shape != level.shape:
            flow = (interpolate(flow, level.shape[2:], mode="bilinear") / SCALE_STEP).contiguous()
        _refine(level, flow, kernels)
    return flow


def _pyramid(pairs: Tensor) -> list[Tensor]:
    levels = [pairs]
    while len(levels) < SCALES:
        size = [round(side * SCALE_STEP) for side in levels[-1].shape[2:]]
        if min(size) < SMALLEST_SIDE:
            break
        # OpenCV rounds the size but samples at the exact step, which `interpolate` cannot be asked for.
        levels.append(torch.ops.aten.upsample_bilinear2d(levels[-1], size, False, SCALE_STEP, SCALE_STEP).contiguous())
    return levels


def _refine(pairs: Tensor, flow: Tensor, kernels: ModuleType) -> None:
    """Improve `flow` in place at one scale."""
    count, _, height, width = pairs.shape
    edged = pad(pairs[:, 1], (1, 1, 1, 1), mode="replicate")
    across, down = edged[:, 1:-1, 2:] - edged[:, 1:-1, :-2], edged[:, 2:, 1:-1] - edged[:, :-2, 1:-1]
    target = torch.stack([pairs[:, 1], across / 2, down / 2], dim=1)
    source = pairs[:, 0].contiguous()
    dual, data = pairs.new_zeros(count, 4, height, width), torch.empty_like(target)
    for _ in range(WARPS):
        kernels.linearize(source, target, flow, data)
        active = torch.ones(count, dtype=torch.bool, device=pairs.device)
        for _ in range(OUTER_ITERATIONS):
            kernels.median(flow, active)
            kernels.iterate(data, flow, dual, active, EPSILON**2 * height * width)
            if not active.any():
                break
