"""The fusion module: the hybrid attention network of Tian et al. 2020."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool1d, linear

from avlearn.models.clips import FeatureStream, Modality
from avlearn.models.dropout import Dropout, QuickDropout

Inputs = dict[str, Tensor]  # stream name: float32 [clips, snippets, width]
FOLDED_ROWS = 2000


def equally_long(inputs: Inputs) -> Inputs:
    """Flow has 24 steps, beside the other streams' 10."""
    steps = min(values.shape[1] for values in inputs.values())
    return {name: x if x.shape[1] == steps else adaptive_avg_pool1d(x.mT, steps).mT for name, x in inputs.items()}


class Projection(nn.Module):
    """A linear layer for each of a modality's streams; several are joined and projected once more."""

    def __init__(self, streams: list[FeatureStream], width: int) -> None:
        super().__init__()
        self.names = [stream.name for stream in streams]
        self.each = nn.ModuleList(nn.Linear(stream.width, width) for stream in streams)
        self.join = nn.Linear(len(streams) * width, width) if len(streams) > 1 else nn.Identity()

    def forward(self, inputs: Inputs) -> Tensor:
        layers: list[Any] = list(self.each)
        values = [inputs[name] for name in self.names]
        if not isinstance(self.join, nn.Linear) or values[0].shape[:2].numel() < FOLDED_ROWS:
            return self.join(torch.cat([layer(x) for x, layer in zip(values, layers, strict=True)], -1))
        # Two linear layers in a row are one, and with many rows it is cheaper to multiply their weights first.
        parts = self.join.weight.chunk(len(layers), dim=1)
        joined = self.join(torch.cat([layer.bias for layer in layers]))
        for x, layer, part in zip(values, layers, parts, strict=True):
            joined = torch.addmm(joined, x.flatten(0, 1), (part @ layer.weight).T)
        return joined.unflatten(0, values[0].shape[:2])


def attend(layer: nn.MultiheadAttention, own: Tensor, dropout: Dropout, mirrored: bool) -> Tensor:
    """`layer` from own [clips, modalities, snippets, width] to itself, or with `mirrored` to the other modality.

    With one head, the query and key weights fold into one matrix, as do the value and output weights. That halves
    the work for each snippet, and costs as much as `width` snippets. The key bias adds the same to every score of a
    query, and so drops out.
    """
    output, width = layer.out_proj, own.shape[-1]
    if own.numel() < width * width:
        queries, keys, values = linear(own, layer.in_proj_weight, layer.in_proj_bias).chunk(3, dim=-1)
        keys, values = (keys.flip(1), values.flip(1)) if mirrored else (keys, values)
        attended: Tensor = output(dropout((queries @ keys.mT * width**-0.5).softmax(-1)) @ values)
        return attended
    (query, key, value), (query_bias, _, value_bias) = layer.in_proj_weight.chunk(3), layer.in_proj_bias.chunk(3)
    other = own.flip(1) if mirrored else own
    weights = dropout((linear(own, key.T @ query, query_bias @ key) @ other.mT * width**-0.5).softmax(-1))
    return weights @ linear(other, output.weight @ value, output.weight @ value_bias) + output.bias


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
        self.self_attention = nn.MultiheadAttention(width, 1, batch_first=True)
        both = len(self.modalities) == 2
        self.cross_attention = nn.MultiheadAttention(width, 1, batch_first=True) if both else None
        self.feed_forward = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), QuickDropout(dropout), nn.Linear(width, width)
        )
        self.attention_norm, self.output_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout, self.attention_dropout = QuickDropout(dropout), Dropout(dropout)

    def forward(self, inputs: Inputs) -> Tensor:
        """Fused snippets, [clips, modalities, snippets, width]."""
        inputs = equally_long(inputs)
        own = torch.stack([projection(inputs) for projection in self.projections], 1)
        attended = own + self.dropout(attend(self.self_attention, own, self.attention_dropout, mirrored=False))
        if self.cross_attention:
            attended = attended + self.dropout(attend(self.cross_attention, own, self.attention_dropout, mirrored=True))
        hidden = self.attention_norm(attended)
        return self.output_norm(hidden + self.dropout(self.feed_forward(hidden)))

    def video(self, snippets: Tensor) -> Tensor:
        """Eq. 1 of the HAD paper: each modality's mean snippet, summed."""
        return snippets.mean(2).sum(1)
