"""The three-stream paper's scenarios (Maraghi and Faez 2022). Equation numbers are the paper's."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, linear, mse_loss

from avlearn.config.methods import DistillationSettings, SharingSettings
from avlearn.methods.losses import new_class_cross_entropy
from avlearn.methods.rehearsal import MixedRehearsal
from avlearn.models.classifier import Output
from avlearn.models.clips import Clips
from avlearn.models.heads import LinearHead


def classification_loss(logits: Tensor, labels: Tensor, old_classes: int, has_exemplars: bool) -> Tensor:
    """Eq. 2. Without exemplars nothing would hold the old logits up, so it is among the new classes.

    A lone new class has no such rivals, and competes with the old ones.
    """
    if has_exemplars or logits.shape[1] - old_classes == 1:
        return cross_entropy(logits, labels)
    return new_class_cross_entropy(logits, labels, old_classes)


def classification_distillation(old: Tensor, new: Tensor, temperature: float) -> Tensor:
    """Eq. 4, over all the old classes. old [clips, old classes]; new [clips, all classes]."""
    return cross_entropy(new[:, : old.shape[1]] / temperature, (old / temperature).softmax(1))


class Sharing(MixedRehearsal[SharingSettings]):
    """3Stream-D: only the new classes' classifiers are trained."""

    def loss(self, batch: Clips) -> Tensor:
        head, old = self.model.head, self.old_classes
        assert isinstance(head, LinearHead)
        frozen = self.old_model(batch)
        logits = torch.cat([frozen.logits, linear(frozen.video, head.weight[old:], head.bias[old:])], dim=1)
        return classification_loss(logits, batch.labels, old, bool(self.memory))


class Distillation(MixedRehearsal[DistillationSettings]):
    """3Stream + cD, and with `alpha` + tfD."""

    def loss(self, batch: Clips) -> Tensor:
        return self.distilled_loss(self.model(batch), batch)

    def distilled_loss(self, now: Output, batch: Clips) -> Tensor:
        """Eq. 7 without its spatial term. Eq. 6 is taken as a mean, so that `alpha` suits any width."""
        settings, old = self.settings, self.old_model(batch)
        distillation = classification_distillation(old.logits, now.logits, settings.temperature)
        distillation = distillation + settings.alpha * mse_loss(now.snippets, old.snippets)
        return (
            classification_loss(now.logits, batch.labels, self.old_classes, bool(self.memory))
            + settings.gamma * distillation
        )
