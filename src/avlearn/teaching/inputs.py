"""What a model takes in: the backbones that make its features, and the length of its clips."""

from typing import Any

import numpy as np
from pydantic import BaseModel, PositiveFloat

from avlearn.extractors.backbone import Backbone
from avlearn.store.view import FeatureView


class Inputs(BaseModel):
    """How a model's features are made, and from clips of what length."""

    backbones: list[Backbone]
    precisions: dict[str, list[str]]  # backbone id: the precisions that its training features had
    typical_seconds: PositiveFloat
    longest_seconds: PositiveFloat
    has_heard: bool = True  # False until a clip with sound is taught

    @property
    def backbones_in_use(self) -> list[Backbone]:
        return [backbone for backbone in self.backbones if self.has_heard or backbone.modality == "picture"]


def inputs_of(view: FeatureView, backbones: list[Backbone]) -> dict[str, Any]:
    """The fields of `Inputs` for a model trained on this store."""
    computed, seconds = {b.id: view.attrs["backbones"][b.name]["computed"] for b in backbones}, view.column("seconds")
    return {
        "backbones": backbones,
        "precisions": {key: sorted({entry["precision"] for entry in entries}) for key, entries in computed.items()},
        "typical_seconds": float(np.median(seconds[view.splits == "train"])),
        "longest_seconds": seconds.max(),
    }
