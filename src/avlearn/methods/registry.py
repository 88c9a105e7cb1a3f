"""Making a learner from a method's name."""

from importlib import import_module
from typing import Any

import torch

from avlearn.config.methods import METHODS
from avlearn.errors import unknown
from avlearn.methods.learner import Learner
from avlearn.models.clips import FeatureStream


def create_learner(
    method: str, settings: dict[str, Any], streams: list[FeatureStream], seed: int, device: torch.device
) -> Learner[Any]:
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    location, schema = METHODS[method]
    module, _, name = location.partition(":")
    learner: type[Learner[Any]] = getattr(import_module(module), name)
    return learner(schema.parse(settings), streams, seed, device)
