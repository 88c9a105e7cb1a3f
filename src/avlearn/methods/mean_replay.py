"""avlearn's own method without exemplars: new clips are moved onto the old classes' mean features, and rehearsed.

The moving is FeTrIL's (Petit et al. 2023), which trains only a classifier on it. Here it trains the whole network.
"""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from avlearn.config.methods.own_streams import MeanReplaySettings
from avlearn.methods.learner import Tensors
from avlearn.methods.losses import logit_distillation
from avlearn.methods.neural import NeuralLearner, class_means
from avlearn.models.classifier import BLOCK_CLIPS
from avlearn.models.clips import Clips, nest, unnest
from avlearn.models.fusion import Inputs


class MeanReplay(NeuralLearner[MeanReplaySettings]):
    moments: Tensors  # for each stream, [classes, 2, width]: the mean and the variance of a class's frames

    def before_phase(self, clips: Clips, capacity: int) -> Clips:
        if self.phase:
            old = self.old_classes
            self.moments = {name: torch.cat([self.moments[name], x[old:]]) for name, x in self._moments(clips).items()}
        return clips

    def after_phase(self, clips: Clips, capacity: int) -> None:
        if not self.phase:  # only now, as the base phase may train the CNNs
            self.moments = self._moments(clips)

    def _moments(self, clips: Clips) -> Tensors:
        blocks = [
            {name: torch.cat([x.mean(1), x.square().mean(1)], 1) for name, x in self.model.inputs(block).items()}
            for block in clips.blocks(BLOCK_CLIPS)
        ]
        moments = {}
        for name in blocks[0]:
            by_clip = torch.cat([block[name] for block in blocks])
            mean, square = class_means(by_clip, clips.labels, self.model.head.classes).chunk(2, dim=1)
            moments[name] = torch.stack([mean, (square - mean.square()).relu()], 1)
        return moments

    def moved(self, inputs: Inputs, labels: Tensor, targets: Tensor) -> Inputs:
        """The clips as if they were of the classes `targets`: with those classes' means and spreads."""
        moved = {}
        for name, frames in inputs.items():
            mean, variance = self.moments[name][:, :, None].unbind(1)
            # Without the floor, a feature that barely varies in a clip's own class would be magnified hugely.
            spread = (variance + self.settings.variance_floor * variance.mean() + 1e-12).sqrt()
            moved[name] = (frames - mean[labels]) * (spread[targets] / spread[labels]) + mean[targets]
        return moved

    def loss(self, batch: Clips) -> Tensor:
        inputs, targets = self.model.inputs(batch), torch.randint_like(batch.labels, self.old_classes)
        moved = self.moved(inputs, batch.labels, targets)
        real, rehearsed = self.model({name: torch.cat([inputs[name], moved[name]]) for name in inputs}).logits.chunk(2)
        old_share = self.old_classes / self.model.head.classes  # so that every class counts alike
        drift = logit_distillation(self.old_model(moved).logits, rehearsed, self.settings.temperature)
        return self.summed(
            {
                "new_classes": (1 - old_share) * cross_entropy(real, batch.labels),
                "old_classes": old_share * cross_entropy(rehearsed, targets),
                "distillation": self.settings.distillation * drift,
            }
        )

    def carried(self) -> Tensors:
        return nest("moments", self.moments)

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        self.moments = {name: values.to(self.device) for name, values in unnest("moments", carried).items()}
