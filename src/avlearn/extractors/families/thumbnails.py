"""Tiny pictures, four a snippet, by which `events` sees where one shot ends and another begins. There is no network."""

from typing import Any

from torch import Tensor, nn

from avlearn.extractors.backbone import Pixels
from avlearn.extractors.families.base import PictureExtractor, ReadConfig
from avlearn.media.grid import SNIPPETS, DecodedClip, Geometry

PIXELS = Pixels(geometry=Geometry((32, 32), (32, 32)), frames=4, mean=(0, 0, 0), std=(1, 1, 1))
POOLED = 4  # pixels each way


class Thumbnails(PictureExtractor):
    stream = "image"

    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[Pixels, dict[str, Any]]:
        return PIXELS.model_copy(), {}

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return nn.Identity()

    def rows(self, clip: DecodedClip) -> Tensor:
        return nn.functional.avg_pool2d(self._stack(clip, self.slots).movedim(-1, 1).float(), POOLED).round()

    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        return outputs.reshape(SNIPPETS, -1)
