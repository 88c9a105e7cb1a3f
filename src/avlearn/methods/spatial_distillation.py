"""3Stream + cD + tfD + sfD: the increments also train each CNN's last layers, on their stored inputs."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from avlearn.config.methods.three_stream import SpatialSettings
from avlearn.methods.learner import Tensors
from avlearn.methods.three_stream import Distillation
from avlearn.models.clips import Clips, nest, unnest
from avlearn.models.tail import Tail

BLOCK_CLIPS = 8


class SpatialDistillation(Distillation):
    """Also trains the backbones' last layers, which are called tails.

    Each increment starts by recomputing the clips' features with the tails as they then are. Those features serve as
    the old model's for the rest of the phase.
    """

    settings: SpatialSettings
    tails: dict[str, Tail]  # by the name of the activations that enter them

    def _learn(self, clips: Clips, classes: int, capacity: int, base: Tensors | None) -> None:
        if self.phase == 0:
            self._load_tails(self.pretrained)
        else:
            clips, self.memory = self._refreshed(clips), self._refreshed(self.memory) if self.memory else None
        super()._learn(clips, classes, capacity, base)

    def _load_tails(self, weights: Tensors) -> None:
        names = [stream.name for stream in self.streams if stream.feeds]
        self.tails = {name: Tail.from_state(unnest(name, weights)).to(self.device) for name in names}

    def _through_tails(self, clips: Clips) -> Clips:
        made = {s.feeds: self.tails[s.name](clips.features[s.name].float()) for s in self.streams if s.feeds}
        return replace(clips, features=clips.features | made)

    @torch.no_grad()
    def _refreshed(self, clips: Clips) -> Clips:
        blocks = [self._through_tails(block).features for block in clips.blocks(BLOCK_CLIPS)]
        made = {s.feeds: torch.cat([block[s.feeds] for block in blocks]).half() for s in self.streams if s.feeds}
        return replace(clips, features=clips.features | made)

    def loss(self, batch: Clips) -> Tensor:
        """Eq. 7."""
        settings, now, old = self.settings, self.model.inputs(self._through_tails(batch)), self.model.inputs(batch)
        spatial = torch.stack([mse_loss(now[s.feeds], old[s.feeds]) for s in self.streams if s.feeds]).mean()
        return self.distilled_loss(self.model(now), batch) + settings.gamma * settings.alpha * settings.beta * spatial

    def after_phase(self, clips: Clips, capacity: int) -> None:
        super().after_phase(self._refreshed(clips) if self.phase else clips, capacity)

    def parameter_groups(self) -> list[dict[str, Any]]:
        tails = [parameter for tail in self.tails.values() for parameter in tail.parameters()]
        return [*super().parameter_groups(), {"params": tails, "lr": self.settings.cnn_learning_rate}]

    def scores(self, clips: Clips) -> Tensor:
        return super().scores(self._refreshed(clips) if self.phase > 1 else clips)

    def weights(self) -> Tensors:
        tails = [nest(f"tails.{name}", tail.state_dict()) for name, tail in self.tails.items()]
        return super().weights() | {key: value for tail in tails for key, value in tail.items()}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        self._load_tails(unnest("tails", weights))
