"""Losses that several methods use."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy


def new_class_cross_entropy(logits: Tensor, labels: Tensor, old_classes: int) -> Tensor:
    """Cross-entropy among the new classes only, so new clips do not push the old logits down.

    logits [clips, classes]. A further clip of an old class competes with every class.
    """
    is_old = torch.arange(logits.shape[1], device=logits.device) < old_classes
    return cross_entropy(logits.masked_fill(is_old & (labels >= old_classes)[:, None], -torch.inf), labels)


def masked_mean(values: Tensor, counts: Tensor) -> Tensor:
    """The mean where `counts` is true, or zero. Picking those values out would make a GPU wait for their number."""
    return values.where(counts, 0).sum() / counts.expand_as(values).sum().clamp(min=1)


def kl_terms(old: Tensor, new: Tensor) -> Tensor:
    """The terms of KL(softmax(old) ‖ softmax(new)) over the last axis, not yet summed."""
    old, new = old.log_softmax(-1), new.log_softmax(-1)
    return old.exp() * (old - new)


def logit_distillation(old: Tensor, new: Tensor, temperature: float) -> Tensor:
    """The mean KL on the old classes, as in HAD's Eqs. 8 and 12. old [clips, old classes]; new [clips, all classes]."""
    return kl_terms(old / temperature, new[:, : old.shape[1]] / temperature).sum(1).mean()
