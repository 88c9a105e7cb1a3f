"""The three-stream paper's network: an LSTM and a dense layer for each stream.

The streams' outputs are joined, so that one linear head on them is the sum of a classifier a stream.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_max_pool1d, linear

from avlearn.models.clips import FeatureStream
from avlearn.models.fusion import Inputs


def run_cells(cells: list[Any], sequences: list[Tensor]) -> list[Tensor]:
    """Each step's outputs [cells, clips, width], of LSTM cells that each read a sequence [clips, steps, features].

    The wide input weights are applied to all steps at once, which is three times quicker than calling the cells.
    """
    pairs = zip(cells, sequences, strict=True)
    driven = torch.stack([linear(steps, cell.weight_ih, cell.bias_ih + cell.bias_hh) for cell, steps in pairs])
    recurrent = torch.stack([cell.weight_hh for cell in cells]).mT
    outputs: list[Tensor] = []
    memory: Tensor | float = 0.0
    for step in driven.unbind(2):
        admit, keep, content, emit = (step.baddbmm(outputs[-1], recurrent) if outputs else step).chunk(4, dim=2)
        memory = keep.sigmoid() * memory + admit.sigmoid() * content.tanh()
        outputs.append(emit.sigmoid() * memory.tanh())
    return outputs


class SegmentLSTM(nn.Module):
    """TS-LSTM (Ma et al. 2019): each segment is max-pooled, and the LSTM runs over the segments."""

    def __init__(self, streams: list[FeatureStream], width: int, dropout: float, segments: int) -> None:
        super().__init__()
        self.names = [stream.name for stream in streams]
        self.segments, self.video_width = segments, len(streams) * width
        self.cells = nn.ModuleList(nn.LSTMCell(stream.width, width) for stream in streams)
        self.dense = nn.ModuleList(nn.Sequential(nn.Linear(width, width), nn.ReLU()) for _ in streams)
        self.dropout = nn.Dropout(dropout)

    def forward(self, inputs: Inputs) -> Tensor:
        """The LSTMs' outputs, [clips, streams, segments, width]."""
        return torch.stack(self.steps(inputs), 2).transpose(0, 1)

    def steps(self, inputs: Inputs) -> list[Tensor]:
        """The outputs for each segment, [streams, clips, width]."""
        pooled = [adaptive_max_pool1d(inputs[name].mT, self.segments).mT for name in self.names]
        return run_cells(list(self.cells), [self.dropout(segments) for segments in pooled])

    def _densely(self, states: Tensor) -> Tensor:
        return torch.cat([layer(states[:, number]) for number, layer in enumerate(self.dense)], dim=-1)

    def video(self, states: Tensor) -> Tensor:
        return self._densely(states[:, :, -1])


class ChunkLSTM(SegmentLSTM):
    """What TS-LSTM replaces: the LSTM runs over each chunk's frames, and the chunks' scores are averaged."""

    def steps(self, inputs: Inputs) -> list[Tensor]:
        chunks = [self._chunks(cell, inputs[name]) for name, cell in zip(self.names, self.cells, strict=True)]
        return list(torch.stack(chunks).unbind(2))

    def _chunks(self, cell: nn.Module, frames: Tensor) -> Tensor:
        length = -(-frames.shape[1] // self.segments)
        even = torch.arange(length * self.segments, device=frames.device) * frames.shape[1] // (length * self.segments)
        chunks = frames[:, even].reshape(-1, length, frames.shape[2])
        return run_cells([cell], [self.dropout(chunks)])[-1][0].unflatten(0, (-1, self.segments))

    def video(self, states: Tensor) -> Tensor:
        return self._densely(states).mean(1)
