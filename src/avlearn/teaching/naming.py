"""The vectors of the classes that a lesson adds or describes anew."""

from pathlib import Path

import torch

from avlearn.extraction.names import Descriptions, name_tensors
from avlearn.extractors.backbone import Backbone
from avlearn.methods.learner import Tensors
from avlearn.models.clips import nest, unnest
from avlearn.teaching.taught import BACKGROUND


def updated_names(
    old: Tensors,
    old_classes: list[str],
    backbones: list[Backbone],
    classes: list[str],
    changed: list[str],
    described: Descriptions,
    folder: Path,
) -> Tensors:
    """A learner's `names` for `classes`, in which only the `changed` ones are computed. Those include every new one."""
    names: Tensors = {}
    changed = [label for label in changed if label != BACKGROUND]
    for backbone in (backbone for backbone in backbones if backbone.has_text_side):
        own = {key: value.cpu() for key, value in unnest(backbone.name, old).items()}
        if old and not own:  # the workflow leaves out a backbone for sound where no clip has any
            continue
        rows = dict(zip(old_classes, own.get("names", []), strict=False))
        if changed:
            own = name_tensors(backbone, changed, described, folder)
            rows |= dict(zip(changed, own["names"], strict=True))
        if own:
            rows[BACKGROUND] = torch.zeros_like(own["everyday"])  # it fits no better than everyday sentences do
            names |= nest(backbone.name, own | {"names": torch.stack([rows[label] for label in classes])})
    return names
