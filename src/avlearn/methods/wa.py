"""Weight Aligning (Zhao et al. 2020): replay with distillation, after which the new classifiers are rescaled."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from avlearn.config.methods.rivals import WASettings
from avlearn.methods.losses import logit_distillation
from avlearn.methods.rehearsal import DistillingRehearsal
from avlearn.models.clips import Clips


class WA(DistillingRehearsal[WASettings]):
    def loss(self, batch: Clips) -> Tensor:
        logits, old_share = self.model(batch).logits, self.old_classes / self.model.head.classes
        # A lesson that brings no new class must still be learnt.
        old_share = min(old_share, 1 - 1 / self.model.head.classes)
        drift = logit_distillation(self.old_output(batch).logits, logits, self.settings.temperature)
        return self.summed(
            {"classification": (1 - old_share) * cross_entropy(logits, batch.labels), "distillation": old_share * drift}
        )

    def after_phase(self, clips: Clips, capacity: int) -> None:
        weight, old = self.model.head.weight, self.old_classes
        if 0 < old < len(weight):
            weight[old:] *= weight[:old].norm(dim=1).mean() / weight[old:].norm(dim=1).mean()
        super().after_phase(clips, capacity)
