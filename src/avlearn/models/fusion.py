"""The fusion module: the hybrid attention network of Tian et al. 2020."""

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d

from avlearn.models.clips import FeatureStream, Modality

Inputs = dict[str, Tensor]  # stream name: float32 [clips, snippets, width]


class Projection(nn.Module):
    """A linear layer for each of a modality's streams; several are joined and projected once more."""

    def __init__(self, streams: list[FeatureStream], width: int) -> None:
        super().__init__()
        self.names = [stream.name for stream in streams]
        self.each = nn.ModuleList(nn.Linear(stream.width, width) for stream in streams)
        self.join = nn.Linear(len(streams) * width, width) if len(streams) > 1 else nn.Identity()

    def forward(self, inputs: Inputs) -> Tensor:
        return self.join(
            torch.cat([layer(inputs[name]) for name, layer in zip(self.names, self.each, strict=True)], -1)
        )


class HybridAttention(nn.Module):
    """Each snippet attends to its own modality and to the other, with the same weights both ways."""

    def __init__(self, streams: list[FeatureStream], width: int, dropout: float) -> None:
        super().__init__()
        self.video_width = width
        self.modalities: list[Modality] = sorted({stream.modality for stream in streams})
        self.projections = nn.ModuleList(
            Projection([stream for stream in streams if stream.modality == modality], width)
            for modality in self.modalities
        )
        self.self_attention = nn.MultiheadAttention(width, 1, dropout, batch_first=True)
        both = len(self.modalities) == 2
        self.cross_attention = nn.MultiheadAttention(width, 1, dropout, batch_first=True) if both else None
        self.feed_forward = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, width)
        )
        self.attention_norm, self.output_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, inputs: Inputs) -> Tensor:
        """Fused snippets, [clips, modalities, snippets, width]."""
        steps = min(values.shape[1] for values in inputs.values())  # flow has 24, beside the others' 10
        inputs = {name: x if x.shape[1] == steps else adaptive_avg_pool1d(x.mT, steps).mT for name, x in inputs.items()}
        projected = torch.stack([projection(inputs) for projection in self.projections], 1)
        own = projected.flatten(0, 1)
        attended = own + self.dropout(self.self_attention(own, own, own, need_weights=False)[0])
        if self.cross_attention:
            other = projected.flip(1).flatten(0, 1)
            attended = attended + self.dropout(self.cross_attention(own, other, other, need_weights=False)[0])
        hidden = self.attention_norm(attended)
        return self.output_norm(hidden + self.dropout(self.feed_forward(hidden))).view_as(projected)

    def video(self, snippets: Tensor) -> Tensor:
        """Eq. 1 of the HAD paper: each modality's mean snippet, summed."""
        return snippets.mean(2).sum(1)
