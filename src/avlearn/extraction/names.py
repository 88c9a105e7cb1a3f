"""The classes' names as a learner takes them."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from avlearn.extractors.backbone import Backbone
from avlearn.extractors.text import TextSide
from avlearn.progress import progress

Descriptions = dict[str, list[str]]  # by label, the sentences that stand in for it


def name_tensors(
    backbone: Backbone, labels: list[str], described: Descriptions, weights_dir: Path
) -> dict[str, Tensor]:
    """`names` has a row for each label. Its product with a clip's point is a logit, less that of everyday sentences."""
    side = TextSide(backbone, weights_dir)
    side.check_length(text for label in labels for text in described.get(label, []))
    vectors = [side.embed(described.get(label, [label])) for label in progress(labels, "reading names", "name")]
    names = side.scale * (np.stack(vectors) - side.everyday.mean(0))
    arrays = {"names": names, "everyday": side.scale * side.everyday.mean(0), "projection": side.projection}
    return {key: torch.tensor(values) for key, values in arrays.items()}
