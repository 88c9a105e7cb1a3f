"""The three-stream paper's scenarios (Maraghi and Faez 2022). Equation numbers are the paper's."""

from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, linear, mse_loss, pad

from avlearn.config.methods.three_stream import DistillationSettings, ScenarioSettings
from avlearn.methods.learner import Tensors
from avlearn.methods.losses import new_class_cross_entropy
from avlearn.methods.neural import class_means
from avlearn.methods.rehearsal import MixedRehearsal
from avlearn.models.classifier import Output
from avlearn.models.clips import Clips
from avlearn.models.heads import LinearHead

S = TypeVar("S", bound=ScenarioSettings)
RAISING_STEPS, RAISING_RATE = 500, 5e-4


def classification_loss(logits: Tensor, labels: Tensor, old_classes: int, has_exemplars: bool) -> Tensor:
    """Eq. 2. Without exemplars it is among the new classes, or it would drive every clip to the newest."""
    return cross_entropy(logits, labels) if has_exemplars else new_class_cross_entropy(logits, labels, old_classes)


@torch.enable_grad()
def raise_new_classifiers(logits: Tensor, centred: Tensor, old: int) -> Tensor:
    """Eq. 2 over all classes, on their mean features, for the new classifiers alone: the change in their weights.

    logits [classes, classes] and centred [classes, width] are those of the means. It stops once the new
    classes' loss is down to the old ones', as going on would favour them.
    """
    change = centred.new_zeros(len(centred) - old, centred.shape[1], requires_grad=True)
    optimizer, labels = torch.optim.Adam([change], RAISING_RATE), torch.arange(len(centred), device=centred.device)
    for _ in range(RAISING_STEPS):
        losses = cross_entropy(logits + pad(centred @ change.T, (old, 0)), labels, reduction="none")
        if not losses[old:].mean() > losses[:old].mean():
            break
        optimizer.zero_grad()
        losses.mean().backward()
        optimizer.step()
    return change.detach()


def classification_distillation(old: Tensor, new: Tensor, temperature: float) -> Tensor:
    """Eq. 4, over all the old classes. old [clips, old classes]; new [clips, all classes]."""
    return cross_entropy(new[:, : old.shape[1]] / temperature, (old / temperature).softmax(1))


class Scenario(MixedRehearsal[S]):
    """Without exemplars, ends each increment by setting the new classifiers against the old ones."""

    means: Tensor  # [classes, width]: each class's mean video feature

    def after_phase(self, clips: Clips, capacity: int) -> None:
        head, old, video = self.model.head, self.old_classes, self.model.embed(clips)
        assert isinstance(head, LinearHead)
        means = class_means(video, clips.labels, head.classes)
        if old:
            # The old means are taken to have drifted as this phase's clips did.
            means[:old] = self.means + (video - self.old_model.embed(clips)).mean(0)
        if old and not self.memory:
            # On centred features, the change cannot raise the new classes for all clips alike.
            change = raise_new_classifiers(head(means), means - means.mean(0), old)
            head.weight[old:] += change
            head.bias[old:] -= change @ means.mean(0)
        self.means = means
        super().after_phase(clips, capacity)

    def carried(self) -> Tensors:
        return super().carried() | {"means": self.means}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        self.means = carried["means"].to(self.device)


class Sharing(Scenario[ScenarioSettings]):
    """3Stream-D: only the new classes' classifiers are trained."""

    def loss(self, batch: Clips) -> Tensor:
        head, old = self.model.head, self.old_classes
        assert isinstance(head, LinearHead)
        frozen = self.old_model(batch)
        logits = torch.cat([frozen.logits, linear(frozen.video, head.weight[old:], head.bias[old:])], dim=1)
        return classification_loss(logits, batch.labels, old, bool(self.memory))


class Distillation(Scenario[DistillationSettings]):
    """3Stream + cD, and with `alpha` + tfD."""

    def loss(self, batch: Clips) -> Tensor:
        return self.distilled_loss(self.model(batch), batch)

    def parameter_groups(self) -> list[dict[str, Any]]:
        slow = {"lr": self.settings.learning_rate * self.settings.increment_rate} if self.old_classes else {}
        fusion, head = ({"params": list(part.parameters())} for part in (self.model.fusion, self.model.head))
        return [fusion | slow, head if self.memory else head | slow]

    def distilled_loss(self, now: Output, batch: Clips) -> Tensor:
        """Eq. 7 without its spatial term. Eq. 6 is taken as a mean, so that `alpha` suits any width."""
        settings, old = self.settings, self.old_model(batch)
        distillation = classification_distillation(old.logits, now.logits, settings.temperature)
        distillation = distillation + settings.alpha * mse_loss(now.snippets, old.snippets)
        return (
            classification_loss(now.logits, batch.labels, self.old_classes, bool(self.memory))
            + settings.gamma * distillation
        )
