"""Replay that also holds each exemplar's video feature near where the last phase left it."""

from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from avlearn.config.methods import ReplaySettings
from avlearn.methods.rehearsal import BalancedRehearsal
from avlearn.models.clips import Clips


class Settings(ReplaySettings):
    """The config may set these, and every key of `training`."""

    anchor: NonNegativeFloat = 1.0


class AnchoredReplay(BalancedRehearsal[Settings]):
    def loss(self, batch: Clips) -> Tensor:
        exemplars = self.memory_batch()
        new, replayed = self.model(batch), self.model(exemplars)
        drift = mse_loss(replayed.video, self.old_model(exemplars).video)
        return (
            cross_entropy(new.logits, batch.labels)
            + cross_entropy(replayed.logits, exemplars.labels)
            + self.settings.anchor * drift
        )
