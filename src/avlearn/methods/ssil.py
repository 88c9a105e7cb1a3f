"""SS-IL (Ahn et al. 2021): one softmax for the new classes and one for the old, and distillation within each task."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from avlearn.config.methods.rivals import SSILSettings
from avlearn.methods.learner import Tensors
from avlearn.methods.losses import logit_distillation, new_class_cross_entropy
from avlearn.methods.rehearsal import Rehearsal
from avlearn.models.clips import Clips


class SSIL[S: SSILSettings](Rehearsal[S]):
    task_ends: tuple[int, ...] = ()  # how many classes were known after each earlier phase

    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        if not self.memory:
            return clips
        self._exemplars = self.with_old_outputs(self.memory)
        return self.with_old_outputs(clips)

    def with_exemplars(self, batch: Clips) -> Clips:
        """The batch, and then a batch of the old classes' exemplars."""
        return self.with_old_outputs(batch) + self._exemplars[self.memory_rows()]

    def loss(self, batch: Clips) -> Tensor:
        both = self.with_exemplars(batch)
        return self.separated_loss(self.model(both).logits, both, len(batch))

    def separated_loss(self, logits: Tensor, clips: Clips, new: int) -> Tensor:
        """The first `new` clips are the phase's own, and the others are exemplars."""
        old, temperature, old_logits = self.old_classes, self.settings.temperature, self.old_output(clips).logits
        among_new = new_class_cross_entropy(logits[:new], clips.labels[:new], old)
        among_old = cross_entropy(logits[new:, :old], clips.labels[new:])
        tasks = [slice(*ends) for ends in pairwise((0, *self.task_ends))]
        drift = sum(logit_distillation(old_logits[:, task], logits[:, task], temperature) for task in tasks)
        return self.summed(
            {
                "classification": (new * among_new + (len(clips) - new) * among_old) / len(clips),
                "distillation": self.settings.distillation * temperature**2 * drift,
            }
        )

    def after_phase(self, clips: Clips, capacity: int) -> None:
        self.task_ends = tuple(dict.fromkeys([*self.task_ends, self.model.head.classes]))
        self.remember(clips, capacity)

    def carried(self) -> Tensors:
        return super().carried() | {"task_ends": torch.tensor(self.task_ends)}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        self.task_ends = tuple(carried["task_ends"].tolist())
