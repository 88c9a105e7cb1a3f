"""The cues: each is one way to turn one backbone's timeline into examples for a linear detector. Imports no numpy."""

from typing import Literal

from pydantic import BaseModel

from avlearn.extractors.backbone import Backbone

Kind = Literal["boaw", "fv", "frame", "segment", "video", "change"]


class Cue(BaseModel):
    name: str
    kind: Kind
    backbone: str  # its variable in the feature store
    modality: Literal["sound", "picture"]

    @property
    def has_vocabulary(self) -> bool:
        return self.kind in ("boaw", "fv")


def cues_of(backbone: Backbone) -> list[Cue]:
    kinds: list[Kind] = ["frame", "video", "change"] if backbone.modality == "picture" else ["segment"]
    prefix = backbone.name.removesuffix("timeline")
    if not backbone.has_network:
        kinds, prefix = ["boaw", "fv"], ""
    return [Cue(name=prefix + kind, kind=kind, backbone=backbone.name, modality=backbone.modality) for kind in kinds]
