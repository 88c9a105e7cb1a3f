"""CSCCT (Ashok et al. 2022): LUCIR with cross-space clustering and controlled transfer."""

import torch
from torch import Tensor

from avlearn.config.methods.baselines import CSCCTSettings
from avlearn.methods.losses import kl_terms, masked_mean
from avlearn.methods.lucir import LUCIR
from avlearn.models.heads import cosines

LEFT_OUT = -1e9  # of a softmax; infinity would make the KL terms NaN


def cross_space_clustering(features: Tensor, old_features: Tensor, labels: Tensor) -> Tensor:
    """Towards the old features of the same class, away from those of others. Features are [clips, width]."""
    signs = torch.where(labels[:, None] == labels, 1, -1)
    return (signs * (1 - cosines(features, old_features))).mean()


def controlled_transfer(features: Tensor, old_features: Tensor, is_new: Tensor, temperature: float) -> Tensor:
    """New-class clips keep their likeness to the batch's old-class clips. Zero if the batch lacks either."""
    old, now = (
        (cosines(space, space) / temperature).masked_fill(is_new, LEFT_OUT) for space in (old_features, features)
    )
    return temperature**2 * masked_mean(kl_terms(old, now), is_new[:, None] & ~is_new)


class CSCCT(LUCIR[CSCCTSettings]):
    def feature_loss(self, features: Tensor, old_features: Tensor, labels: Tensor) -> Tensor:
        settings, is_new = self.settings, labels >= self.old_classes
        return super().feature_loss(features, old_features, labels) + self.summed(
            {
                "clustering": settings.clustering * cross_space_clustering(features, old_features, labels),
                "transfer": settings.transfer
                * controlled_transfer(features, old_features, is_new, settings.temperature),
            }
        )
