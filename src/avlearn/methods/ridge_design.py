"""From a clip's snippets to one row of ridge's design matrix."""

from collections import Counter

import torch
from torch import Tensor

from avlearn.config.methods.closed_form import RidgeSettings
from avlearn.methods.closed_form import normalized, pooled, present, spread
from avlearn.methods.directions import angles, gaussian
from avlearn.methods.ridge_solution import Block
from avlearn.models.clips import Clips, FeatureStream

BANDWIDTH_IN_SPREADS = 1.4
SOUND_SHARE = 0.25  # of the picture's number of random features, as it has that share of its variance


def natural_bandwidths(clips: Clips, streams: list[FeatureStream], settings: RidgeSettings) -> dict[str, float]:
    def means(stream: FeatureStream) -> Tensor:
        own = clips.features[stream.name][present(clips, stream)]
        return torch.cat([normalized(block, settings).mean(1) for block in own.split(512)])

    return {stream.name: BANDWIDTH_IN_SPREADS * spread(means(stream).double()) for stream in streams}


class Design:
    """A block for each stream's pooled snippets, and then one for each stream's random Fourier features.

    Those are taken of each snippet, and a clip has the highest, so they tell whether any part of it is of some kind.
    """

    def __init__(self, streams: list[FeatureStream], settings: RidgeSettings) -> None:
        assert settings.stream_weights is not None
        self.streams, self.settings, weights = streams, settings, settings.stream_weights
        factor = 2 if settings.pooling == "mean_std" else 1
        self.blocks = [Block(factor * s.width, s.modality == "sound", weights[s.name]) for s in streams]
        self.blocks += self._random_blocks()

    def _random_blocks(self) -> list[Block]:
        """A modality's streams divide its features, so the picture's are the same with a stream of sound or without."""
        if not (total := self.settings.random_features):
            return []
        counts = Counter(stream.modality for stream in self.streams)
        shares = {"picture": 1.0, "sound": SOUND_SHARE if counts["picture"] else 1.0}
        widths = [max(1, int(total * shares[stream.modality] / counts[stream.modality])) for stream in self.streams]
        return [block._replace(width=width) for block, width in zip(self.blocks, widths, strict=True)]

    def _random_columns(self, snippets: list[Tensor]) -> list[Tensor]:
        columns, given = [], self.settings.bandwidth
        for k, block in enumerate(self.blocks[len(snippets) :]):
            stream, own = self.streams[k], snippets[k]
            name = f"{stream.modality} {sum(other.modality == stream.modality for other in self.streams[:k])}"
            bandwidth = (given[stream.name] if isinstance(given, dict) else given) or 1
            directions = gaussian(f"{name} directions", stream.width, block.width, own.device).to(own.dtype)
            shifts = angles(f"{name} shifts", block.width, own.device).to(own.dtype)
            phases = torch.addmm(shifts, own.flatten(0, 1), directions, alpha=1 / bandwidth)
            columns.append(phases.cos_().unflatten(0, own.shape[:2]).amax(1).double())
        return columns

    def rows(self, clips: Clips) -> Tensor:
        snippets = [normalized(clips.features[stream.name], self.settings) for stream in self.streams]
        parts = [*(pooled(own, self.settings) for own in snippets), *self._random_columns(snippets)]
        for block, part in zip(self.blocks, parts, strict=True):
            if block.is_sound:
                part[~clips.has_sound] = 0
        return torch.cat(parts, dim=1)


class Format1Design(Design):
    """Format 1 has one block of random features, of the picture's pooled streams, and stores their directions."""

    def __init__(
        self, streams: list[FeatureStream], settings: RidgeSettings, directions: Tensor, shifts: Tensor
    ) -> None:
        self.directions, self.shifts = directions, shifts
        self._expanded = [stream for stream in streams if stream.modality == "picture"] or streams
        super().__init__(streams, settings)

    def _random_blocks(self) -> list[Block]:
        return [Block(len(self.shifts), self._expanded[0].modality == "sound", 1.0)]

    def _random_columns(self, snippets: list[Tensor]) -> list[Tensor]:
        assert not isinstance(self.settings.bandwidth, dict)
        own = [pooled(x, self.settings) for s, x in zip(self.streams, snippets, strict=True) if s in self._expanded]
        return [(torch.cat(own, dim=1) @ self.directions.double() / (self.settings.bandwidth or 1) + self.shifts).cos()]
