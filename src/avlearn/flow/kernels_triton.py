"""TV-L1's kernels for a GPU. Without one, they are tested in Triton's interpreter.

All write in place. `flow` is [N, 2, H, W]; `dual` is [N, 4, H, W], across then down for both components.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeAlias

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn.functional import grid_sample

from avlearn.flow import median as network
from avlearn.flow import parameters

STEP_PIXELS, STEP_WARPS = 2048, 16
MEDIAN_PIXELS = 256
FLAT, THETA = tl.constexpr(parameters.FLAT), tl.constexpr(parameters.THETA)
LONGEST_PULL = tl.constexpr(parameters.LAMBDA * parameters.THETA)
DUAL_RATE = tl.constexpr(parameters.TAU / parameters.THETA)
STEPS = tl.constexpr(parameters.INNER_ITERATIONS)
# A value or an address, for each of a block's pixels or for all of them. Triton cannot read a `type` alias.
Lanes: TypeAlias = tl.tensor  # noqa: UP040
kernel = triton.jit(do_not_specialize=["height", "width"])  # so that one compilation serves every scale


def linearize(source: Tensor, target: Tensor, flow: Tensor, data: Tensor) -> None:
    """`data` becomes the residual's constant term and the gradient of `target`, all warped by `flow`."""
    height, width = source.shape[1:]
    x, y = torch.arange(width, device=flow.device), torch.arange(height, device=flow.device)[:, None]
    grid = torch.stack([(2 * (x + flow[:, 0]) + 1) / width - 1, (2 * (y + flow[:, 1]) + 1) / height - 1], dim=3)
    data.copy_(grid_sample(target, grid, "bicubic", "zeros", align_corners=False))
    data[:, 0] -= (data[:, 1:] * flow).sum(1) + source


def median(flow: Tensor, active: Tensor) -> None:
    """A 5×5 median filter of each active pair's flow, with the edges repeated."""
    count, _, height, width = flow.shape
    with torch.cuda.device_of(flow):
        grid = 2 * count, triton.cdiv(height * width, MEDIAN_PIXELS)
        _median[grid](flow.clone(), flow, active, height, width, MEDIAN_PIXELS)


def iterate(data: Tensor, flow: Tensor, dual: Tensor, active: Tensor, tolerance: float) -> None:
    """Up to 30 primal-dual steps for each active pair. One whose squared change is within `tolerance` stops."""
    count, _, height, width = flow.shape
    with torch.cuda.device_of(flow):
        _iterate[(count,)](
            data, flow, dual, active, tolerance, height, width, STEP_PIXELS, num_warps=STEP_WARPS, enable_fp_fusion=True
        )


def _for_triton(function: Callable[..., Any]) -> Any:
    """A function of the sorting network, compiled to call this module's `lower` and `higher`."""
    return triton.jit(FunctionType(function.__code__, globals() | {"Any": Lanes}))


@triton.jit
def lower(a: Lanes, b: Lanes) -> Lanes:
    return tl.minimum(a, b)


@triton.jit
def higher(a: Lanes, b: Lanes) -> Lanes:
    return tl.maximum(a, b)


order = _for_triton(network.order)
sort5 = _for_triton(network.sort5)
median_of_columns = _for_triton(network.median_of_columns)


@triton.jit
def _sorted_column(plane: Lanes, x: Lanes, y: Lanes, height: Lanes, width: Lanes) -> Lanes:
    column, last = plane + lower(higher(x, 0), width - 1), height - 1
    return sort5(
        tl.load(column + higher(y - 2, 0) * width),
        tl.load(column + higher(y - 1, 0) * width),
        tl.load(column + y * width),
        tl.load(column + lower(y + 1, last) * width),
        tl.load(column + lower(y + 2, last) * width),
    )


@kernel
def _median(unfiltered: Lanes, flow: Lanes, active: Lanes, height: Lanes, width: Lanes, BLOCK: tl.constexpr) -> None:
    if tl.load(active + tl.program_id(0) // 2):
        start = tl.program_id(0).to(tl.int64) * height * width
        pixels = lower(tl.program_id(1) * BLOCK + tl.arange(0, BLOCK), height * width - 1)
        plane, x, y = unfiltered + start, pixels % width, pixels // width
        a = _sorted_column(plane, x - 2, y, height, width)
        b = _sorted_column(plane, x - 1, y, height, width)
        c = _sorted_column(plane, x, y, height, width)
        d = _sorted_column(plane, x + 1, y, height, width)
        e = _sorted_column(plane, x + 2, y, height, width)
        middle = median_of_columns(
            (a[0], b[0], c[0], d[0], e[0]),
            (a[1], b[1], c[1], d[1], e[1]),
            (a[2], b[2], c[2], d[2], e[2]),
            (a[3], b[3], c[3], d[3], e[3]),
            (a[4], b[4], c[4], d[4], e[4]),
        )
        tl.store(flow + start + pixels, middle)


@triton.jit
def _divergence(dual: Lanes, pixels: Lanes, size: Lanes, width: Lanes) -> Lanes:
    across, down, inside = dual + pixels, dual + 2 * size + pixels, pixels < size
    sideways = tl.load(across, inside, 0.0) - tl.load(across - 1, inside & (pixels % width > 0), 0.0)
    return sideways + tl.load(down, inside, 0.0) - tl.load(down - width, inside & (pixels >= width), 0.0)


@triton.jit
def _primal_step(data: Lanes, flow: Lanes, dual: Lanes, pixels: Lanes, size: Lanes, width: Lanes) -> Lanes:
    """Returns the squared change of each pixel's flow."""
    inside = pixels < size
    slope_x, slope_y = tl.load(data + size + pixels, inside, 0.0), tl.load(data + 2 * size + pixels, inside, 0.0)
    u, v = tl.load(flow + pixels, inside, 0.0), tl.load(flow + size + pixels, inside, 0.0)
    residual = tl.load(data + pixels, inside, 0.0) + slope_x * u + slope_y * v
    pull = tl.clamp(-residual / higher(slope_x * slope_x + slope_y * slope_y, FLAT), -LONGEST_PULL, LONGEST_PULL)
    change_u = pull * slope_x + THETA * _divergence(dual, pixels, size, width)
    change_v = pull * slope_y + THETA * _divergence(dual + size, pixels, size, width)
    tl.store(flow + pixels, u + change_u, inside)
    tl.store(flow + size + pixels, v + change_v, inside)
    return change_u * change_u + change_v * change_v


@triton.jit
def _next_dual(component: Lanes, dual: Lanes, pixels: Lanes, inside: Lanes, size: Lanes, width: Lanes) -> Lanes:
    has_right, has_below = inside & (pixels % width < width - 1), inside & (pixels < size - width)
    own = tl.load(component + pixels, inside, 0.0)
    dx = tl.where(has_right, tl.load(component + pixels + 1, has_right, 0.0) - own, 0.0)
    dy = tl.where(has_below, tl.load(component + pixels + width, has_below, 0.0) - own, 0.0)
    shrink = 1 / (1 + DUAL_RATE * tl.sqrt(dx * dx + dy * dy))
    across, down = tl.load(dual + pixels, inside, 0.0), tl.load(dual + 2 * size + pixels, inside, 0.0)
    return (across + DUAL_RATE * dx) * shrink, (down + DUAL_RATE * dy) * shrink


@triton.jit
def _dual_step(flow: Lanes, dual: Lanes, pixels: Lanes, size: Lanes, width: Lanes) -> None:
    # Nothing is stored until everything is loaded, so that the loads can overlap.
    inside = (pixels >= 0) & (pixels < size)
    u_across, u_down = _next_dual(flow, dual, pixels, inside, size, width)
    v_across, v_down = _next_dual(flow + size, dual + size, pixels, inside, size, width)
    tl.store(dual + pixels, u_across, inside)
    tl.store(dual + size + pixels, v_across, inside)
    tl.store(dual + 2 * size + pixels, u_down, inside)
    tl.store(dual + 3 * size + pixels, v_down, inside)


@kernel
def _iterate(
    data: Lanes,
    flow: Lanes,
    dual: Lanes,
    active: Lanes,
    tolerance: Lanes,
    height: Lanes,
    width: Lanes,
    BLOCK: tl.constexpr,
) -> None:
    """Each pair has one block of threads, which can stop without asking the host."""
    pair, size = tl.program_id(0).to(tl.int64), height * width
    data, flow, dual = data + 3 * size * pair, flow + 2 * size * pair, dual + 4 * size * pair
    is_moving, taken = tl.load(active + pair), 0
    while is_moving & (taken < STEPS):
        squares = tl.zeros([BLOCK], tl.float32)
        # The dual step follows one row behind, so it finds its values in the cache and changes none that are needed.
        for start in range(0, size + width, BLOCK):
            pixels = start + tl.arange(0, BLOCK)
            squares += _primal_step(data, flow, dual, pixels, size, width)
            tl.debug_barrier()
            _dual_step(flow, dual, pixels - width, size, width)
        tl.debug_barrier()
        is_moving, taken = tl.sum(squares) > tolerance, taken + 1
    tl.store(active + pair, is_moving)
