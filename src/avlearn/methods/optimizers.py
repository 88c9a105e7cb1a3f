"""The optimiser that a method's settings name, and its learning rate's schedule."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from avlearn.config.methods import Training

STEP_FACTOR = 0.1


def share_of_rate(settings: Training, epoch: int, epochs: int) -> float:
    """Epochs count from 0."""
    if settings.schedule == "cosine":
        return (1 + math.cos(math.pi * epoch / epochs)) / 2
    passed = sum(epoch >= round(share * epochs, 6) for share in settings.milestones)
    return STEP_FACTOR**passed if settings.schedule == "steps" else 1.0


class Descent:
    """One phase's optimiser. Steps that are `replayed_on` a GPU must find their learning rate there."""

    def __init__(self, settings: Training, groups: list[dict[str, Any]], replayed_on: torch.device | None) -> None:
        self._settings, self._share = settings, 1.0
        options: dict[str, Any] = {"lr": settings.learning_rate, "weight_decay": settings.weight_decay, "fused": True}
        self.optimizer: torch.optim.Optimizer
        if settings.optimizer == "sgd":
            self.optimizer = torch.optim.SGD(groups, momentum=settings.sgd_momentum, **options)
        else:
            adam = torch.optim.AdamW if settings.optimizer == "adamw" else torch.optim.Adam
            self.optimizer = adam(groups, capturable=replayed_on is not None, **options)
        for group in self.optimizer.param_groups:
            group["initial_lr"] = group["lr"]
            if replayed_on and settings.schedule != "constant":
                group["lr"] = torch.tensor(group["lr"], device=replayed_on)

    @property
    def parameters(self) -> list[Tensor]:
        return [parameter for group in self.optimizer.param_groups for parameter in group["params"]]

    def include(self, tensors: Iterable[Tensor]) -> None:
        """Train those of these too that can be trained, at the usual rate."""
        known, rate = set(self.parameters), self._settings.learning_rate
        if new := [tensor for tensor in dict.fromkeys(tensors) if tensor.requires_grad and tensor not in known]:
            self.optimizer.add_param_group({"params": new, "initial_lr": rate, "lr": self._share * rate})

    def begin_epoch(self, epoch: int, epochs: int) -> None:
        self._share = share_of_rate(self._settings, epoch, epochs)
        for group in self.optimizer.param_groups:
            if isinstance(group["lr"], Tensor):
                group["lr"].fill_(self._share * group["initial_lr"])
            else:
                group["lr"] = self._share * group["initial_lr"]
