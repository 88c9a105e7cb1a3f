"""The vectors of the classes that a lesson adds or describes anew."""

from pathlib import Path

import torch

from avlearn.extraction.names import Descriptions, name_tensors
from avlearn.extractors.backbone import Backbone
from avlearn.methods.learner import Tensors
from avlearn.models.clips import nest, unnest


def updated_names(
    old: Tensors,
    backbones: list[Backbone],
    classes: list[str],
    changed: list[str],
    described: Descriptions,
    folder: Path,
) -> Tensors:
    """A learner's `names`, in which only the `changed` classes' are computed. Every new class is among those."""
    if not changed:
        return old
    names: Tensors = {}
    for backbone in (backbone for backbone in backbones if backbone.has_text_side):
        own = name_tensors(backbone, changed, described, folder)
        rows = dict(zip(classes, unnest(backbone.name, old).get("names", torch.zeros(0)).cpu(), strict=False))
        rows |= dict(zip(changed, own["names"], strict=True))
        names |= nest(backbone.name, own | {"names": torch.stack([rows[label] for label in classes])})
    return names
