"""The cues: each is one way to turn one backbone's timeline into examples for a linear detector. Imports no numpy."""

from typing import Literal

from pydantic import BaseModel

from avlearn.config.features import MFCC
from avlearn.extractors.backbone import Backbone

# Saved detectors hold these. `counts` is the paper's bag of audio words, and `boaw` is its square root.
Kind = Literal["counts", "boaw", "fv", "frame", "segment", "video", "change"]
VOCABULARIES = {"counts": "boaw", "boaw": "boaw", "fv": "fv"}


class Cue(BaseModel):
    name: str
    kind: Kind
    backbone: str  # its variable in the feature store
    modality: Literal["sound", "picture"]
    in_paper: bool = False

    @property
    def vocabulary(self) -> str:
        """The name of the cue whose vocabulary it uses; empty if it needs none."""
        return VOCABULARIES.get(self.kind, "")


def mfcc_cues(backbone: str) -> list[Cue]:
    return [
        Cue(name="boaw", kind="counts", backbone=backbone, modality="sound", in_paper=True),
        Cue(name="boaw_sqrt", kind="boaw", backbone=backbone, modality="sound"),
        Cue(name="fv", kind="fv", backbone=backbone, modality="sound", in_paper=True),
    ]


def cues_of(backbone: Backbone) -> list[Cue]:
    if backbone.family == MFCC:
        return mfcc_cues(backbone.name)
    kinds: list[Kind] = ["frame", "video", "change"] if backbone.modality == "picture" else ["segment"]
    return [
        Cue(
            name=backbone.name.removesuffix("timeline") + kind,
            kind=kind,
            backbone=backbone.name,
            modality=backbone.modality,
            in_paper=backbone.stream == "image" and kind != "change",
        )
        for kind in kinds
    ]
