"""Learning without Forgetting (Li and Hoiem 2017): the new clips also distil the old model, and none is kept."""

from torch import Tensor

from avlearn.config.methods.rivals import LwFSettings
from avlearn.methods.losses import logit_distillation, new_class_cross_entropy
from avlearn.methods.neural import NeuralLearner
from avlearn.models.clips import Clips


class LwF(NeuralLearner[LwFSettings]):
    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        return self.with_old_outputs(clips) if self.phase else clips

    def loss(self, batch: Clips) -> Tensor:
        settings, logits = self.settings, self.model(batch).logits
        left_out = self.old_classes if settings.classification == "new_classes" else 0
        drift = logit_distillation(self.old_output(batch).logits, logits, settings.temperature)
        return self.summed(
            {
                "classification": new_class_cross_entropy(logits, batch.labels, left_out),
                "distillation": settings.distillation * settings.temperature**2 * drift,
            }
        )
