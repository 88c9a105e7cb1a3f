"""The record of one backbone: everything that decides its features. Imports no torch."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from avlearn.config.features import COMMANDS_PRESET, MFCC, MOTION_STREAMS, WITHOUT_NETWORK, BackboneChoice, Stream
from avlearn.config.methods import MethodSettings
from avlearn.errors import UserError
from avlearn.hashing import digest
from avlearn.media.grid import (
    FLOW_GEOMETRY,
    FLOW_SLOTS,
    FPS,
    MFCC_RATE,
    SCENE_GEOMETRY,
    SLOTS,
    SNIPPETS,
    Geometry,
    Wanted,
    shared_slots,
    slots_for,
)

IMPORTED = "npy"  # the family of features that come from files
WITH_TEXT_SIDE = ("siglip", "clip", "clap")  # as a hub config's `model_type`


class Pixels(BaseModel):
    """How a picture backbone wants its frames."""

    geometry: Geometry
    frames: int  # in each snippet
    mean: tuple[float, ...]
    std: tuple[float, ...]
    clip_frames: int | None = Field(default=None, exclude_if=lambda count: count is None)  # that the snippets share

    @property
    def slots(self) -> tuple[int, ...]:
        return shared_slots(self.clip_frames) if self.clip_frames else slots_for(self.frames)


class Backbone(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    choice: BackboneChoice
    stream: Stream
    family: str
    version: tuple[int, ...]  # of the decoder, of the family's code, and of flow if it is used
    sha256: str
    official: bool
    precision: Literal["auto", "float32"]
    pixels: Pixels | None
    architecture: dict[str, Any]

    @property
    def name(self) -> str:
        return self.choice.model if self.family == IMPORTED else self.choice.name(self.stream)

    @property
    def modality(self) -> Literal["sound", "picture"]:
        return "sound" if self.stream == "audio" else "picture"

    @property
    def needs_flow(self) -> bool:
        return self.stream in MOTION_STREAMS and self.family != IMPORTED

    @property
    def needs_clip_flow(self) -> bool:
        """Whether it reads the 24 fields that a flow store holds. A timeline's flow is solved piece by piece."""
        return self.needs_flow and not self.choice.timeline

    @property
    def has_network(self) -> bool:
        return self.family not in WITHOUT_NETWORK

    @property
    def has_text_side(self) -> bool:
        """Whether its model also embeds sentences, in a space that it shares with these features."""
        kind = self.architecture.get("config", {}).get("model_type")
        return kind in WITH_TEXT_SIDE and self.stream in ("audio", "image")

    @property
    def rate(self) -> int:
        """A timeline's steps a second."""
        if self.family == MFCC:
            return MFCC_RATE
        if self.stream == "flow":
            return FPS
        return self.pixels.frames if self.pixels and self.stream == "image" else 1

    @cached_property
    def id(self) -> str:
        """What its features are stored under. Where the weights lie is no part of it."""
        return f"{self.name}-{digest(self.model_dump(mode='json', exclude={'choice', 'official'}))}"

    @property
    def fed_id(self) -> str:
        """For activations, the id of the features that the same CNN makes from them."""
        return self.name.removesuffix("_activations") + self.id.removeprefix(self.name)

    def summary(self, width: int) -> dict[str, Any]:
        """What training and a reader of results need, given the width of its features."""
        frames = {"frames_averaged": self.pixels.frames} if self.pixels and self.stream == "image" else {}
        facts = self.model_dump(include={"stream", "sha256", "official"})
        if self.family == IMPORTED and self.stream == "image":
            frames = {"frames_averaged": max(1, self.architecture["steps"] // SNIPPETS)}
        if self.choice.timeline:
            frames = {"steps_a_second": self.rate}
        if self.choice.activations:
            facts["feeds"] = self.name.removesuffix("_activations")
        return {"model": self.choice.model, "id": self.id, "modality": self.modality, "width": width, **facts, **frames}


def imported_backbone(name: str, stream: Stream, folder: int, steps: int, width: int) -> Backbone:
    """`folder` is its place among the dataset's `npy` folders."""
    return Backbone(
        choice=BackboneChoice(model=name),
        stream=stream,
        family=IMPORTED,
        version=(1,),
        sha256="",
        official=True,
        precision="float32",
        pixels=None,
        architecture={"folder": folder, "steps": steps, "width": width},
    )


def usable_backbones(settings: MethodSettings, backbones: list[Backbone]) -> list[Backbone]:
    """Those that a method with these settings reads; none if what it needs is not there."""
    used = [
        b
        for b in backbones
        if settings.modality in ("both", b.modality) and b.stream in (settings.streams or [b.stream])
    ]
    if not set(settings.streams or []) <= {backbone.stream for backbone in used}:
        return []
    if settings.reads_names and not any(backbone.has_text_side for backbone in used):
        return []
    if settings.needs_activations:
        return used if any(backbone.choice.activations for backbone in used) else []
    return [backbone for backbone in used if not backbone.choice.activations]


def backbones_for(settings: MethodSettings, backbones: list[Backbone]) -> list[Backbone]:
    if used := usable_backbones(settings, backbones):
        return used
    if settings.needs_activations:
        raise UserError(
            "A method that trains the CNNs' last layers (spatial distillation, or `train_cnn`) must be listed under "
            "`methods`, and needs a patch, focal or flow backbone."
        )
    if settings.reads_names:
        raise UserError(
            "Reading the classes' names needs a backbone with a text side: SigLIP, CLIP or CLAP. "
            f"The preset `{COMMANDS_PRESET}` has one."
        )
    wanted = ", ".join(settings.streams or [settings.modality])
    raise UserError(f"A method is set to read {wanted}, but `features` lacks a backbone for that.")


def passes_of(backbones: list[Backbone]) -> list[list[Backbone]]:
    """The backbones by the run of a network that serves them: each alone, or activations and then their features."""
    by_id = {backbone.id: backbone for backbone in backbones}
    fed = {b.id: by_id[b.fed_id] for b in backbones if b.choice.activations and b.fed_id in by_id}
    return [[b, fed[b.id]] if b.id in fed else [b] for b in backbones if b not in fed.values()]


def wanted_frames(backbones: Iterable[Backbone]) -> Wanted:
    wanted: Wanted = {}
    for backbone in backbones:
        if backbone.stream == "flow" and backbone.choice.timeline:
            wanted[FLOW_GEOMETRY] = tuple(range(SLOTS))
        elif backbone.pixels and backbone.stream != "flow":
            own = backbone.pixels.geometry, backbone.pixels.slots
            geometry, slots = (SCENE_GEOMETRY, FLOW_SLOTS) if backbone.needs_flow else own
            wanted[geometry] = tuple(sorted({*wanted.get(geometry, ()), *slots}))
    return wanted
