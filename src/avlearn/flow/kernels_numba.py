"""TV-L1's kernels for one CPU core. `kernels_triton` states what each computes.

Images are walked as flat arrays in loops without branches, which LLVM turns into vector code.
"""

import numba
import numpy as np
from numpy import float32, ndarray
from numpy import uint64 as uint  # indexing with it needs no check for negative values
from torch import Tensor

from avlearn.flow.median import median_of_columns, sort5
from avlearn.flow.parameters import CUBIC, FLAT, INNER_ITERATIONS, LAMBDA, TAU, THETA
from avlearn.flow.simd import weighted_window

kernel = numba.njit(nogil=True, fastmath=True, error_model="numpy", cache=True)
ZERO, ONE = float32(0), float32(1)
BORDER = 4  # of zeros, wide enough for a bicubic window that is wholly outside
BLOCK = 4096  # pixels that go through both halves of a step while they are in the cache


def linearize(source: Tensor, target: Tensor, flow: Tensor, data: Tensor) -> None:
    _linearize(source.numpy(), target.numpy(), flow.numpy(), data.numpy())


def median(flow: Tensor, active: Tensor) -> None:
    _median(flow.numpy(), active.numpy())


def iterate(data: Tensor, flow: Tensor, dual: Tensor, active: Tensor, tolerance: float) -> None:
    _iterate(*(planes.flatten(2).numpy() for planes in (data, flow, dual)), active.numpy(), tolerance, flow.shape[3])


@kernel
def _cubic_weights(shifts: ndarray, first: int, step: int, size: int, starts: ndarray, weights: ndarray) -> None:
    a = float32(CUBIC)
    for x in range(len(shifts)):
        place = min(max(float32(first + step * x) + shifts[x], float32(1 - BORDER)), float32(size + 1))
        whole = np.floor(place)
        t = place - whole
        s = ONE - t
        starts[x] = np.int32(whole) + np.int32(BORDER - 1)
        weights[0, x], weights[3, x] = a * t * s * s, a * s * t * t
        weights[1, x] = ((a + float32(2)) * t - (a + float32(3))) * t * t + ONE
        weights[2, x] = ((a + float32(2)) * s - (a + float32(3))) * s * s + ONE


@kernel
def _linearize(source: ndarray, target: ndarray, flow: ndarray, data: ndarray) -> None:
    count, height, width = source.shape
    # A pixel's value and two derivatives lie together, so that one instruction weighs all three.
    image = np.zeros((height + 2 * BORDER, width + 2 * BORDER, 4), float32)
    taps, stride = image.ravel(), 4 * image.shape[1]
    lefts, tops = np.empty(width, np.int32), np.empty(width, np.int32)
    across, down = np.empty((4, width), float32), np.empty((4, width), float32)
    for n in range(count):
        for y in range(height):
            line, value, dx, dy = image[y + BORDER, BORDER:].ravel(), target[n, 0, y], target[n, 1, y], target[n, 2, y]
            for x in range(width):
                line[4 * x], line[4 * x + 1], line[4 * x + 2], line[4 * x + 3] = value[x], dx[x], dy[x], ZERO
        for y in range(height):
            u, v, value, dx, dy = flow[n, 0, y], flow[n, 1, y], data[n, 0, y], data[n, 1, y], data[n, 2, y]
            _cubic_weights(u, 0, 1, width, lefts, across)
            _cubic_weights(v, y, 0, height, tops, down)
            for x in range(width):
                columns = across[0, x], across[1, x], across[2, x], across[3, x]
                rows = down[0, x], down[1, x], down[2, x], down[3, x]
                value[x], dx[x], dy[x], _ = weighted_window(
                    taps, tops[x] * stride + 4 * lefts[x], stride, columns, rows
                )
            first = source[n, y]
            for x in range(width):
                value[x] -= dx[x] * u[x] + dy[x] * v[x] + first[x]


@kernel
def _sort_columns(edged: ndarray, stride: int, a: ndarray, b: ndarray, c: ndarray, d: ndarray, e: ndarray) -> None:
    second, third, fourth, fifth = edged[stride:], edged[2 * stride :], edged[3 * stride :], edged[4 * stride :]
    for x in range(len(a)):
        a[x], b[x], c[x], d[x], e[x] = sort5(edged[x], second[x], third[x], fourth[x], fifth[x])


@kernel
def _select(out: ndarray, a: ndarray, b: ndarray, c: ndarray, d: ndarray, e: ndarray) -> None:
    for x in range(len(out)):
        out[x] = median_of_columns(
            (a[x], a[x + 1], a[x + 2], a[x + 3], a[x + 4]),
            (b[x], b[x + 1], b[x + 2], b[x + 3], b[x + 4]),
            (c[x], c[x + 1], c[x + 2], c[x + 3], c[x + 4]),
            (d[x], d[x + 1], d[x + 2], d[x + 3], d[x + 4]),
            (e[x], e[x + 1], e[x + 2], e[x + 3], e[x + 4]),
        )


@kernel
def _copy(target: ndarray, source: ndarray) -> None:
    for x in range(len(source)):  # numba's slice assignment is several times slower
        target[x] = source[x]


@kernel
def _median(flow: ndarray, active: ndarray) -> None:
    height, width = flow.shape[2:]
    stride = width + 4
    edged, medians = np.zeros((height + 4) * stride + BLOCK + 64, float32), np.empty(height * stride + BLOCK, float32)
    ranks = np.empty((5, BLOCK + 64), float32)
    a, b, c, d, e = ranks[0], ranks[1], ranks[2], ranks[3], ranks[4]  # unpacking would lose their contiguity
    for n in np.flatnonzero(active):
        for k in range(2):
            plane = flow[n, k]
            for y in range(height + 4):
                row, start = plane[min(max(y - 2, 0), height - 1)], y * stride
                _copy(edged[start + 2 :], row)
                edged[start] = edged[start + 1] = row[0]
                edged[start + width + 2] = edged[start + width + 3] = row[-1]
            for start in range(0, height * stride, BLOCK):
                _sort_columns(edged[start:], stride, a, b, c, d, e)
                _select(medians[start : start + BLOCK], a, b, c, d, e)
            for y in range(height):
                _copy(plane[y], medians[y * stride : y * stride + width])


@kernel
def _primal(u: ndarray, v: ndarray, data: ndarray, dual: ndarray, start: int, stop: int, width: int) -> float32:
    """The dual's last column is always zero, so rows need no separating."""
    error, limit, theta = ZERO, float32(LAMBDA * THETA), float32(THETA)
    for i in range(uint(start), uint(stop)):
        here, left = i + uint(width), i + uint(width - 1)
        dx, dy = data[1, i], data[2, i]
        pull = -(data[0, i] + dx * u[i] + dy * v[i]) / (dx * dx + dy * dy + float32(FLAT))
        pull = min(max(pull, -limit), limit)
        du = pull * dx + theta * (dual[0, here] - dual[0, left] + dual[2, here] - dual[2, i])
        dv = pull * dy + theta * (dual[1, here] - dual[1, left] + dual[3, here] - dual[3, i])
        u[i] += du
        v[i] += dv
        error += du * du + dv * dv
    return error


@kernel
def _dual(across: ndarray, down: ndarray, u: ndarray, inside: ndarray, start: int, stop: int, width: int) -> None:
    rate, column, right = float32(TAU / THETA), uint(start % width), uint(min(width, 1))
    for j in range(uint(stop - start)):
        i = uint(start) + j
        here = i + uint(width)
        # LLVM would turn a literal 1 for `right` into slower shuffles.
        dx, dy = (u[i + right] - u[i]) * inside[column + j], u[here] - u[i]
        shrink = ONE / (ONE + rate * np.sqrt(dx * dx + dy * dy))
        across[here], down[here] = (across[here] + rate * dx) * shrink, (down[here] + rate * dy) * shrink


@kernel
def _iterate(data: ndarray, flow: ndarray, dual: ndarray, active: ndarray, tolerance: float, width: int) -> None:
    size = flow.shape[2]
    # Working copies: the dual with a row of zeros above, the flow with its last row repeated below.
    work = np.zeros((6, size + width), float32)
    u, v, p = work[0], work[1], work[2:]
    inside = np.ones(BLOCK + 2 * width, float32)
    inside[width - 1 :: width] = 0
    for n in np.flatnonzero(active):
        terms, across_u, across_v, down_u, down_v = data[n], p[0], p[1], p[2], p[3]
        for k in range(2):
            _copy(work[k], flow[n, k])
        for k in range(4):
            _copy(p[k, width:], dual[n, k])
        for _ in range(INNER_ITERATIONS):
            error, done = 0.0, 0
            for start in range(0, size, BLOCK):
                stop = min(start + BLOCK, size)
                error += _primal(u, v, terms, p, start, stop, width)
                # The dual step follows a row behind, where the flow below it is already new.
                ready = max(stop - width, 0)
                if stop == size:
                    ready = size
                    for k in range(2):
                        _copy(work[k, size:], work[k, size - width : size])
                _dual(across_u, down_u, u, inside, done, ready, width)
                _dual(across_v, down_v, v, inside, done, ready, width)
                done = ready
            if error <= tolerance:
                active[n] = False
                break
        for k in range(2):
            _copy(flow[n, k], work[k, :size])
        for k in range(4):
            _copy(dual[n, k], p[k, width:])
