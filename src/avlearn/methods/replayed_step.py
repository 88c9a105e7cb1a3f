"""Replaying a training step as a CUDA graph. Its kernels are so small that launching them takes most of its time."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

# A step sets up the optimiser and the libraries when it first runs, and that must not be recorded.
PLAIN_STEPS = 1


class Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    rows: Tensor
    loss: Tensor


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """The default stream cannot be recorded. Each other one gets its own memory, so there is only one."""
    return torch.cuda.Stream(device)


class ReplayedStep:
    """Stands in for `step`, which takes a batch's rows and returns its loss. The loss lasts until the next call.

    What `step` does in Python may depend only on the number of rows, and it must read no value from the GPU.
    """

    def __init__(self, step: Callable[[Tensor], Tensor], device: torch.device) -> None:
        self._step, self._device = step, device
        self._taken, self._recordings = Counter[int](), dict[int, Recording]()

    def __call__(self, rows: Tensor) -> Tensor:
        size = len(rows)
        self._taken[size] += 1
        if self._taken[size] <= PLAIN_STEPS:
            return self._step(rows)
        if size not in self._recordings:
            self._recordings[size] = self._record(rows.clone())
        recording = self._recordings[size]
        recording.rows.copy_(rows)
        recording.graph.replay()
        return recording.loss

    def _record(self, rows: Tensor) -> Recording:
        graph = torch.cuda.CUDAGraph()
        # Steps take turns, so they can share their memory.
        pool = next((recording.graph.pool() for recording in self._recordings.values()), None)
        with torch.cuda.device(self._device), torch.cuda.graph(graph, pool, _side_stream(self._device), "thread_local"):
            loss = self._step(rows)
        return Recording(graph, rows, loss)
