"""The record of one backbone: everything that decides its features. Imports no torch."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from avlearn.config.features import BackboneChoice, Stream
from avlearn.errors import UserError
from avlearn.hashing import digest
from avlearn.media.grid import Geometry, Wanted, slots_for


class Pixels(BaseModel):
    """How a picture backbone wants its frames."""

    geometry: Geometry
    frames: int  # in each snippet
    mean: tuple[float, ...]
    std: tuple[float, ...]


class Backbone(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    choice: BackboneChoice
    stream: Stream
    family: str
    version: tuple[int, int]  # of the decoder and of the family's code
    sha256: str
    official: bool
    precision: Literal["auto", "float32"]
    pixels: Pixels | None
    architecture: dict[str, Any]

    @property
    def name(self) -> str:
        return self.choice.name

    @property
    def modality(self) -> Literal["sound", "picture"]:
        return "sound" if self.stream == "audio" else "picture"

    @cached_property
    def id(self) -> str:
        """What its features are stored under. Where the weights lie is no part of it."""
        return f"{self.name}-{digest(self.model_dump(mode='json', exclude={'choice', 'official'}))}"

    def summary(self, width: int) -> dict[str, Any]:
        """What training and a reader of results need, given the width of its features."""
        frames = {"frames_averaged": self.pixels.frames} if self.pixels and self.stream == "image" else {}
        facts = self.model_dump(include={"stream", "sha256", "official"})
        return {"model": self.choice.model, "id": self.id, "modality": self.modality, "width": width, **facts, **frames}


def backbones_for(modality: str, backbones: list[Backbone]) -> list[Backbone]:
    used = [backbone for backbone in backbones if modality in ("both", backbone.modality)]
    if not used:
        raise UserError(f"A method has `modality: {modality}`, but no backbone reads the {modality}.")
    return used


def wanted_frames(backbones: Iterable[Backbone]) -> Wanted:
    wanted: Wanted = {}
    for pixels in (backbone.pixels for backbone in backbones):
        if pixels:
            wanted[pixels.geometry] = tuple(sorted({*wanted.get(pixels.geometry, ()), *slots_for(pixels.frames)}))
    return wanted
