"""CCIL (Mittal et al. 2021): separate softmaxes for new clips and for a balanced memory, and distillation."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from avlearn.config.methods.baselines import CCILSettings
from avlearn.methods.losses import kl_terms, new_class_cross_entropy
from avlearn.methods.rehearsal import BalancedRehearsal
from avlearn.models.clips import Clips


class CCIL(BalancedRehearsal[CCILSettings]):
    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        clips = super().before_phase(clips, capacity)
        if not (self.phase and self.memory):
            return clips
        self._exemplars = self.with_old_outputs(self.memory)
        return self.with_old_outputs(clips)

    def loss(self, batch: Clips) -> Tensor:
        exemplars, old, temperature = self._exemplars[self.memory_rows()], self.old_classes, self.settings.temperature
        both, size = self.with_old_outputs(batch) + exemplars, len(batch)
        logits = self.model(both).logits
        terms = kl_terms(self.old_output(both).logits / temperature, logits[:, :old] / temperature)
        weight = self.settings.distillation * (logits.shape[1] / max(logits.shape[1] - old, 1)) ** 0.66
        return self.summed(
            {
                "new_classes": new_class_cross_entropy(logits[:size], batch.labels, old),
                "exemplars": cross_entropy(logits[size:], exemplars.labels),
                "distillation": weight * temperature**2 * (terms[:size].mean() + terms[size:].mean()),
            }
        )
