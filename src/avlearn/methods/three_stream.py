"""The three-stream paper's scenarios (Maraghi and Faez 2022). Equation numbers are the paper's."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, linear, pad

from avlearn.config.methods.three_stream import DistillationSettings, ScenarioSettings, SpatialSettings
from avlearn.methods.learner import Tensors
from avlearn.methods.losses import new_class_cross_entropy
from avlearn.methods.neural import class_means
from avlearn.methods.raising import raise_new_classifiers
from avlearn.methods.rehearsal import DistillingRehearsal
from avlearn.models.classifier import Output
from avlearn.models.clips import Clips
from avlearn.models.heads import LinearHead


class Scenario[S: ScenarioSettings](DistillingRehearsal[S]):
    """What the scenarios share. Unless `raise_classifiers` or exemplars are asked for, it keeps only the network."""

    means: Tensor  # [classes, width]: each class's mean video feature

    def epochs(self) -> int:
        return (self.settings.increment_epochs if self.old_classes else None) or super().epochs()

    def after_phase(self, clips: Clips, capacity: int) -> None:
        if self.settings.raise_classifiers:
            self._raise_classifiers(self.model.tails.without_activations(clips))
        super().after_phase(clips, capacity)

    def _raise_classifiers(self, clips: Clips) -> None:
        head, old, video = self.model.head, self.old_classes, self.model.embed(clips)
        assert isinstance(head, LinearHead)
        means = class_means(video, clips.labels, head.classes)
        if old:
            # The old means are taken to have drifted as this phase's clips did.
            means[:old] = self.means + (video - self.old_model.embed(clips)).mean(0)
        if old and not self.memory:
            raise_new_classifiers(head, means, old)
        self.means = means

    def carried(self) -> Tensors:
        return super().carried() | ({"means": self.means} if self.settings.raise_classifiers else {})

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        if self.settings.raise_classifiers:
            self.means = carried["means"].to(self.device)


class Sharing(Scenario[ScenarioSettings]):
    """3Stream-D: only the new classifiers are trained, and the old ones are set aside unless there are exemplars."""

    def loss(self, batch: Clips) -> Tensor:
        head, old, frozen = self.model.head, self.old_classes, self.old_output(batch)
        assert isinstance(head, LinearHead)
        logits = torch.cat([frozen.logits, linear(frozen.video, head.weight[old:], head.bias[old:])], dim=1)
        return new_class_cross_entropy(logits, batch.labels, 0 if self.memory else old)

    def after_step(self) -> None:
        self.keep_old_classifiers()


class Distillation(Scenario[DistillationSettings]):
    """3Stream + cD, and with `alpha` + tfD."""

    phase_ends: tuple[int, ...] = ()  # how many classes were known after each earlier phase

    def learning_rates(self) -> dict[str, float]:
        slow = self.settings.learning_rate * self.settings.increment_rate
        return dict.fromkeys(["fusion"] if self.memory else ["fusion", "head"], slow) if self.old_classes else {}

    def loss(self, batch: Clips) -> Tensor:
        return self.distilled_loss(self.model(batch), batch, spatial=0.0)

    def distilled_loss(self, now: Output, batch: Clips, spatial: Tensor | float) -> Tensor:
        """Eq. 7, given its β L_sfD."""
        settings, old = self.settings, self.old_output(batch)
        left_out = self.old_classes if settings.classification == "new_classes" and not self.memory else 0
        features = self.feature_distillation(old.snippets, now.snippets) + spatial
        distillation = self.classification_distillation(old.logits, now.logits) + settings.alpha * features
        classification = new_class_cross_entropy(now.logits, batch.labels, left_out)
        return self.summed({"classification": classification, "distillation": settings.gamma * distillation})

    def classification_distillation(self, old: Tensor, new: Tensor) -> Tensor:
        """Eq. 4. old [clips, old classes]; new [clips, all classes]."""
        old, new, known = old / self.settings.temperature, new / self.settings.temperature, old.shape[1]
        if self.settings.old_softmax == "all_classes":  # to which the old model gives no probability if they are new
            return cross_entropy(new, pad(old.softmax(1), (0, new.shape[1] - known)))
        ends = self.phase_ends if self.settings.old_softmax == "each_phase" else (known,)
        parts = [slice(*bounds) for bounds in pairwise((0, *ends))]
        return torch.stack([cross_entropy(new[:, part], old[:, part].softmax(1)) for part in parts]).sum()

    def feature_distillation(self, old: Tensor, new: Tensor) -> Tensor:
        """Eq. 6: the squared distance between a clip's features, as a mean over the clips."""
        squares = (new - old).square()
        return squares.sum() / len(squares) if self.settings.feature_distance == "sum" else squares.mean()

    def after_phase(self, clips: Clips, capacity: int) -> None:
        self.phase_ends = (*self.phase_ends, self.model.head.classes)
        super().after_phase(clips, capacity)

    def carried(self) -> Tensors:
        is_needed = self.settings.old_softmax == "each_phase"
        return super().carried() | ({"phase_ends": torch.tensor(self.phase_ends)} if is_needed else {})

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        if self.settings.old_softmax == "each_phase":
            self.phase_ends = tuple(carried["phase_ends"].tolist())


class SpatialDistillation(Distillation):
    """3Stream + cD + tfD + sfD: the increments also train each CNN's last layers, on their stored inputs."""

    settings: SpatialSettings

    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        if self.memory:
            self.memory = self.model.tails.refreshed(self.memory)
        return super().before_phase(clips, capacity)

    def loss(self, batch: Clips) -> Tensor:
        now, old = self.model.inputs(batch), self.old_model.inputs(batch)
        old_frames, frames = (
            torch.cat([x[fed].flatten(1) for fed in self.model.tails.feeds.values()], 1) for x in (old, now)
        )
        spatial = self.settings.beta * self.feature_distillation(old_frames, frames)
        return self.distilled_loss(self.model(now), batch, spatial)
