"""From a clip's snippets to one row of ridge's design matrix."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

from avlearn.config.methods.ridge import RidgeSettings
from avlearn.methods.ridge_statistics import Block
from avlearn.models.clips import Clips, FeatureStream


def pool(snippets: Tensor, settings: RidgeSettings) -> Tensor:
    """[clips, snippets, width] to [clips, columns]. Nothing here is fitted, so the order of learning cannot matter."""
    snippets = snippets.to(torch.promote_types(snippets.dtype, torch.float32))
    if settings.normalize == "sqrt":
        snippets = snippets.abs().sqrt().copysign(snippets)
    if settings.normalize != "none":
        snippets = normalize(snippets, dim=2)
    if settings.pooling == "mean_std":
        return torch.cat([snippets.mean(1), snippets.std(1, correction=0)], dim=1).double()
    return (snippets.amax(1) if settings.pooling == "max" else snippets.mean(1)).double()


class Design:
    """A block for each stream, and perhaps one of random Fourier features of the picture's streams."""

    def __init__(self, streams: list[FeatureStream], settings: RidgeSettings, device: torch.device) -> None:
        assert settings.stream_weights is not None
        self.streams, self.settings = streams, settings
        factor = 2 if settings.pooling == "mean_std" else 1
        self.blocks = [Block(factor * s.width, s.modality == "sound", settings.stream_weights[s.name]) for s in streams]
        self._expanded = [s for s in streams if s.modality == "picture"] or streams
        if settings.random_features:
            self.blocks.append(Block(settings.random_features, self._expanded[0].modality == "sound", 1.0))
        shape = (factor * sum(stream.width for stream in self._expanded), settings.random_features or 0)
        generator = torch.Generator().manual_seed(0)
        self.directions = torch.randn(shape, generator=generator).to(device)
        self.shifts = (2 * math.pi * torch.rand(shape[1], generator=generator)).to(device)

    def _pooled(self, clips: Clips, streams: list[FeatureStream]) -> Tensor:
        return torch.cat([pool(clips.features[stream.name], self.settings) for stream in streams], dim=1)

    def spread(self, clips: Clips) -> float:
        """The clips' root-mean-square distance from their mean: a natural bandwidth for the random features."""
        return self._pooled(clips, self._expanded).var(0, correction=0).sum().sqrt().item() or 1.0

    def rows(self, clips: Clips) -> Tensor:
        rows = self._pooled(clips, self.streams)
        if self.settings.random_features:
            # They approximate a Gaussian kernel, which unlike ReLU features needs no centre.
            angles = self._pooled(clips, self._expanded) @ self.directions.double() / (self.settings.bandwidth or 1)
            rows = torch.cat([rows, torch.cos(angles + self.shifts)], dim=1)
        for block, part in zip(self.blocks, rows.split([block.width for block in self.blocks], dim=1), strict=True):
            if block.is_sound:
                part[~clips.has_sound] = 0
        return rows
