"""A backbone on one piece of a timeline."""

from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from avlearn.extractors.families.base import Extractor
from avlearn.media.grid import SNIPPETS, DecodedClip


class PieceExtractor(Extractor):
    """Shows a family the piece padded to 10 s, so that a snippet is a second, and drops the padding's steps."""

    def __init__(self, family: Extractor) -> None:
        super().__init__(family.backbone)
        self._family = family

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return self._family.build(state)

    def network(self, weights: Path) -> nn.Module:
        return self._family.network(weights)

    def rows(self, clip: DecodedClip) -> Tensor:
        return self._family.rows(replace(clip, seconds=SNIPPETS) if self._family.takes_padding else clip)

    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        steps = self._family.steps(outputs, replace(clip, seconds=SNIPPETS))
        # The last frame has no flow to a next one, so it repeats the step before it.
        return steps[torch.arange(max(1, round(clip.seconds * self.backbone.rate))).clamp(max=len(steps) - 1)]
