"""LUCIR (Hou et al. 2019): a cosine head, feature distillation, and a margin between old and new classes."""

from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy

from avlearn.config.methods.baselines import LUCIRSettings
from avlearn.methods.rehearsal import MixedRehearsal
from avlearn.models.clips import Clips
from avlearn.models.heads import CosineHead, cosines

S = TypeVar("S", bound=LUCIRSettings)


def margin_loss(similarities: Tensor, labels: Tensor, old_classes: int, margin: float, hardest: int) -> Tensor:
    """Old-class clips against their nearest new classes. similarities [clips, classes] are unscaled cosines."""
    rows = similarities[labels < old_classes]
    own = rows.gather(1, labels[labels < old_classes, None])
    rivals = rows[:, old_classes:].topk(min(hardest, rows.shape[1] - old_classes)).values
    hinges = (margin - own + rivals).relu()
    return hinges.sum() / max(hinges.numel(), 1)


class LUCIR(MixedRehearsal[S]):
    def loss(self, batch: Clips) -> Tensor:
        return self.feature_loss(self.model(batch).video, self.old_model(batch).video, batch.labels)

    def feature_loss(self, features: Tensor, old_features: Tensor, labels: Tensor) -> Tensor:
        settings, head, old = self.settings, self.model.head, self.old_classes
        assert isinstance(head, CosineHead)
        # With no gradient, Adam leaves the old classes' weights where they are.
        similarities = cosines(features, torch.cat([head.weight[:old].detach(), head.weight[old:]]))
        weight = settings.distillation * (old / max(head.classes - old, 1)) ** 0.5
        return (
            cross_entropy(head.scale * similarities, labels)
            + weight * (1 - cosine_similarity(features, old_features)).mean()
            + margin_loss(similarities, labels, old, settings.margin, settings.hardest)
        )
