"""Making a learner from a method's name."""

from typing import Any

import torch

from avlearn.config.plugins import method_class, settings_class
from avlearn.methods.learner import Learner
from avlearn.models.clips import FeatureStream


def create_learner(
    method: str, settings: dict[str, Any], streams: list[FeatureStream], seed: int, device: torch.device
) -> Learner[Any]:
    learner: Learner[Any] = method_class(method).create(settings_class(method).parse(settings), streams, seed, device)
    return learner
