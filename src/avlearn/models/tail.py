"""A CNN's last layers as a network of their own, so that they can be trained on stored activations."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import torch
from torch import Tensor, nn

from avlearn.models.clips import Clips, FeatureStream, unnest

BLOCK_CLIPS = 8


class Tail(nn.Module):
    """Either dense layers with ReLUs, or a pooled residual block with folded batch norm, as the weights' shapes say."""

    def __init__(self, weights: Sequence[Tensor], biases: Sequence[Tensor]) -> None:
        super().__init__()
        self.weights = nn.ParameterList(weight.detach().clone() for weight in weights)
        self.biases = nn.ParameterList(bias.detach().clone() for bias in biases)

    @classmethod
    def from_state(cls, state: dict[str, Tensor]) -> Self:
        return cls(*([state[f"{kind}.{k}"] for k in range(len(state) // 2)] for kind in ("weights", "biases")))

    def forward(self, activations: Tensor) -> Tensor:
        """[..., flattened activations] to [..., features]."""
        layers = list(zip(self.weights, self.biases, strict=True))
        if self.weights[0].ndim == 2:
            for weight, bias in layers:
                activations = nn.functional.linear(activations, weight, bias).relu()
            return activations
        channels = self.weights[0].shape[1]
        side = math.isqrt(activations.shape[-1] // channels)
        maps = hidden = activations.reshape(-1, channels, side, side).contiguous(memory_format=torch.channels_last)
        for number, (weight, bias) in enumerate(layers):
            hidden = torch.conv2d(hidden.relu() if number else hidden, weight, bias, padding=weight.shape[2] // 2)
        return (maps + hidden).relu().mean((2, 3)).view(*activations.shape[:-1], channels)


class Tails(nn.ModuleDict):
    """The tail of each stream of activations, by that stream's name. `state` is their state dict."""

    def __init__(self, streams: list[FeatureStream], state: dict[str, Tensor]) -> None:
        self.feeds = {stream.name: stream.feeds for stream in streams if stream.feeds}
        super().__init__({name: Tail.from_state(unnest(name, state)) for name in self.feeds})

    def forward(self, clips: Clips) -> Clips:
        """The clips with their features made anew, from whatever activations they have."""
        made = {
            fed: torch.cat([self[name](block.float()) for block in clips.features[name].split(BLOCK_CLIPS)])
            for name, fed in self.feeds.items()
            if name in clips.features
        }
        return replace(clips, features=clips.features | made)

    @torch.no_grad()
    def refreshed(self, clips: Clips) -> Clips:
        """The same in the store's precision, to be kept."""
        return replace(clips, features={name: values.half() for name, values in self(clips).features.items()})

    def without_activations(self, clips: Clips) -> Clips:
        """Clips that `forward` leaves as they are, and so costs nothing for."""
        return replace(clips, features={name: x for name, x in clips.features.items() if name not in self.feeds})
