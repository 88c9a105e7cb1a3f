"""LUCIR (Hou et al. 2019): a cosine head, feature distillation, and a margin between old and new classes."""

import torch
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy

from avlearn.config.methods.baselines import LUCIRSettings
from avlearn.methods.losses import masked_mean
from avlearn.methods.rehearsal import DistillingRehearsal
from avlearn.models.clips import Clips
from avlearn.models.heads import CosineHead, cosines


def margin_loss(similarities: Tensor, labels: Tensor, old_classes: int, margin: float, hardest: int) -> Tensor:
    """Old-class clips against their nearest new classes. similarities [clips, classes] are unscaled cosines."""
    own = similarities.gather(1, labels[:, None])
    rivals = similarities[:, old_classes:].topk(min(hardest, similarities.shape[1] - old_classes)).values
    return masked_mean((margin - own + rivals).relu(), (labels < old_classes)[:, None])


class LUCIR[S: LUCIRSettings](DistillingRehearsal[S]):
    def loss(self, batch: Clips) -> Tensor:
        return self.feature_loss(self.model(batch).video, self.old_output(batch).video, batch.labels)

    def feature_loss(self, features: Tensor, old_features: Tensor, labels: Tensor) -> Tensor:
        settings, head, old = self.settings, self.model.head, self.old_classes
        assert isinstance(head, CosineHead)
        similarities = cosines(features, torch.cat([head.weight[:old].detach(), head.weight[old:]]))
        weight = settings.distillation * (old / max(head.classes - old, 1)) ** 0.5
        return self.summed(
            {
                "classification": cross_entropy(head.scale * similarities, labels),
                "distillation": weight * (1 - cosine_similarity(features, old_features)).mean(),
                "margin": margin_loss(similarities, labels, old, settings.margin, settings.hardest),
            }
        )

    def after_step(self) -> None:
        self.keep_old_classifiers()
