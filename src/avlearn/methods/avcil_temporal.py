"""AV-CIL (Pian et al. 2023) without its attention over space, which needs the features of each patch of a frame."""

import torch
from torch import Tensor

from avlearn.config.methods.rivals import AVCILSettings
from avlearn.methods.losses import kl_terms, masked_mean
from avlearn.methods.ssil import SSIL
from avlearn.models.clips import Clips
from avlearn.models.heads import cosines
from avlearn.models.sound_guided import SoundGuided


def contrast(sound: Tensor, picture: Tensor, clips: Clips, temperature: float) -> tuple[Tensor, Tensor]:
    """Each clip's sound should pick out its own picture, and those of its class. Silent clips' sound is left out.

    The second is a mean over all pairs, with 0 for those of two classes, as in the code that the weights were set for.
    """
    surprise, heard = -(cosines(sound, picture) / temperature).log_softmax(1), clips.has_sound
    of_own_class = surprise * (clips.labels[:, None] == clips.labels)
    return masked_mean(surprise.diagonal(), heard), masked_mean(of_own_class, heard[:, None])


class AVCILTemporal(SSIL[AVCILSettings]):
    def loss(self, batch: Clips) -> Tensor:
        settings, network, old_network, new = self.settings, self.model.fusion, self.old_model.fusion, len(batch)
        assert isinstance(network, SoundGuided)
        assert isinstance(old_network, SoundGuided)
        if not network.guides:  # with one modality, only SS-IL's terms are left
            return super().loss(batch)
        both = self.with_exemplars(batch)
        inputs = self.model.inputs(both)
        scores = network.attention_scores(inputs)
        output = self.model.from_snippets(network.attended(inputs, scores))
        picture, sound = output.snippets[:, :, 0].unbind(1)
        instances, classes = contrast(sound, picture, both, settings.contrast_temperature)
        with torch.no_grad():
            old_scores = old_network.attention_scores(self.old_model.inputs(both[new:]))
        drift = kl_terms(old_scores.mT, scores[new:].mT).sum() / len(old_scores)
        return self.separated_loss(output.logits, both, new) + self.summed(
            {
                "instance_contrast": settings.instance_contrast * instances,
                "class_contrast": settings.class_contrast * classes,
                "attention": settings.attention * drift,
            }
        )
