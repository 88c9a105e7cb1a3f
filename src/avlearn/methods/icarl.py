"""iCaRL (Rebuffi et al. 2017): sigmoid distillation, and prediction by the nearest exemplar mean."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from avlearn.config.methods.baselines import ICaRLSettings
from avlearn.methods.learner import Tensors
from avlearn.methods.neural import class_means
from avlearn.methods.rehearsal import DistillingRehearsal
from avlearn.models.clips import Clips
from avlearn.models.heads import cosines


class ICaRL(DistillingRehearsal[ICaRLSettings]):
    usual_sharpness = 10.0

    def base_loss(self, batch: Clips) -> Tensor:
        logits = self.model(batch).logits
        targets = torch.zeros_like(logits).scatter_(1, batch.labels[:, None], 1)
        if self.old_classes:
            targets[:, : self.old_classes] = self.old_output(batch).logits.sigmoid()
        return binary_cross_entropy_with_logits(logits, targets)

    def after_phase(self, clips: Clips, capacity: int) -> None:
        super().after_phase(clips, capacity)
        assert self.memory
        self.means = class_means(normalize(self.model.embed(self.memory)), self.memory.labels, self.model.head.classes)

    @torch.no_grad()
    def scores(self, clips: Clips) -> Tensor:
        """Between unit vectors, the nearest has the highest cosine."""
        return cosines(self.model.embed(clips), self.means)

    def weights(self) -> Tensors:
        return super().weights() | {"means": self.means}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        self.means = weights["means"].to(self.device)
