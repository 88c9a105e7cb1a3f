"""CCIL (Mittal et al. 2021): separate softmaxes for new clips and for a balanced memory, and distillation."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from avlearn.config.methods.baselines import CCILSettings
from avlearn.methods.losses import kl_terms, new_class_cross_entropy
from avlearn.methods.rehearsal import BalancedRehearsal
from avlearn.models.clips import Clips


class CCIL(BalancedRehearsal[CCILSettings]):
    def loss(self, batch: Clips) -> Tensor:
        exemplars, old, temperature = self.memory_batch(), self.old_classes, self.settings.temperature
        both, size = batch + exemplars, len(batch)
        logits = self.model(both).logits
        terms = kl_terms(self.old_model(both).logits / temperature, logits[:, :old] / temperature)
        weight = self.settings.distillation * (logits.shape[1] / max(logits.shape[1] - old, 1)) ** 0.66
        return (
            new_class_cross_entropy(logits[:size], batch.labels, old)
            + cross_entropy(logits[size:], exemplars.labels)
            + weight * temperature**2 * (terms[:size].mean() + terms[size:].mean())
        )
