"""Replay in which the old video feature must follow from the new one, and sound and picture must agree."""

from pydantic import NonNegativeFloat
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity, cross_entropy, mse_loss

from avlearn.config.methods import ReplaySettings
from avlearn.methods.rehearsal import BalancedRehearsal
from avlearn.models.clips import Clips


class Settings(ReplaySettings):
    """The config may set or search these, and every key of `training`."""

    anchor: NonNegativeFloat = 1.0
    agreement: NonNegativeFloat = 0.1


class ProjectedReplay(BalancedRehearsal[Settings]):
    def __init__(self, *arguments) -> None:
        super().__init__(*arguments)
        self.projector = nn.Linear(self.settings.width, self.settings.width)

    def loss(self, batch: Clips) -> dict[str, Tensor]:
        clips = batch + self.memory_batch()
        now, before = self.model(clips), self.old_model(clips)
        by_modality = now.snippets.mean(2)
        likeness = cosine_similarity(by_modality[:, 0], by_modality[:, -1])
        return {
            "classification": cross_entropy(now.logits, clips.labels),
            "anchor": self.settings.anchor * mse_loss(self.projector(now.video), before.video),
            "agreement": self.settings.agreement * (1 - likeness).mean(),
        }
