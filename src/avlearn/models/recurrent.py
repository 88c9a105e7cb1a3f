"""The three-stream paper's network: an LSTM and a dense layer for each stream.

The streams' outputs are joined, so that one linear head on them is the sum of a classifier a stream.
"""

import torch
from torch import Tensor, nn

from avlearn.models.clips import FeatureStream
from avlearn.models.fusion import Inputs


class SegmentLSTM(nn.Module):
    """TS-LSTM (Ma et al. 2019): each segment is max-pooled, and the LSTM runs over the segments."""

    def __init__(self, streams: list[FeatureStream], width: int, dropout: float, segments: int) -> None:
        super().__init__()
        self.names, self.segments, self.video_width = (
            [stream.name for stream in streams],
            segments,
            len(streams) * width,
        )
        # Cells rather than nn.LSTM, so that each step's state can be differentiated against.
        self.cells = nn.ModuleList(nn.LSTMCell(stream.width, width) for stream in streams)
        self.dense = nn.ModuleList(nn.Sequential(nn.Linear(width, width), nn.ReLU()) for _ in streams)
        self.dropout = nn.Dropout(dropout)

    def forward(self, inputs: Inputs) -> Tensor:
        """The LSTMs' outputs, [clips, streams, segments, width]."""
        return torch.stack(
            [self._stream(cell, inputs[name]) for name, cell in zip(self.names, self.cells, strict=True)], 1
        )

    def _stream(self, cell: nn.Module, frames: Tensor) -> Tensor:
        return self._states(cell, nn.functional.adaptive_max_pool1d(frames.mT, self.segments).mT)

    def _states(self, cell: nn.Module, steps: Tensor) -> Tensor:
        state, outputs = None, []
        for step in self.dropout(steps).unbind(1):
            state = cell(step, state)
            outputs.append(state[0])
        return torch.stack(outputs, 1)

    def _densely(self, states: Tensor) -> Tensor:
        return torch.cat([layer(states[:, number]) for number, layer in enumerate(self.dense)], dim=-1)

    def video(self, states: Tensor) -> Tensor:
        return self._densely(states[:, :, -1])


class ChunkLSTM(SegmentLSTM):
    """What TS-LSTM replaces: the LSTM runs over each chunk's frames, and the chunks' scores are averaged."""

    def _stream(self, cell: nn.Module, frames: Tensor) -> Tensor:
        length = -(-frames.shape[1] // self.segments)
        even = torch.arange(length * self.segments, device=frames.device) * frames.shape[1] // (length * self.segments)
        chunks = frames[:, even].reshape(-1, length, frames.shape[2])
        return self._states(cell, chunks)[:, -1].unflatten(0, (-1, self.segments))

    def video(self, states: Tensor) -> Tensor:
        return self._densely(states).mean(1)
