"""The patch, focal and flow streams: an image backbone on 24 pictures made with the clip's flow."""

import copy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from avlearn.errors import UserError
from avlearn.extractors.families import FAMILIES
from avlearn.extractors.families.base import Normalized, PictureExtractor
from avlearn.media.grid import DecodedClip
from avlearn.models.tail import Tail


class TrunkAndTail(nn.Module):
    """Gives a CNN's activations and its features, from one pass."""

    def __init__(self, trunk: nn.Module, tail: Tail) -> None:
        super().__init__()
        self.trunk, self.tail = trunk, tail

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        activations = self.trunk(pictures)
        return activations, self.tail(activations)


class MotionExtractor(PictureExtractor):
    def build(self, state: dict[str, Tensor]) -> nn.Module:
        network = FAMILIES[self.backbone.family](self.backbone).build(state)
        return self._cut(network)[0] if self.backbone.choice.activations else network

    def rows(self, clip: DecodedClip) -> Tensor:
        from avlearn.flow.pictures import pictures_of

        return pictures_of(clip, self.backbone.stream, self.pixels.geometry.crop)

    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        return outputs

    def tail(self, weights: Path) -> dict[str, Tensor]:
        """The weights of the layers that this backbone's stored activations enter."""
        return dict(self.trunk_and_tail(weights).tail.state_dict())

    def trunk_and_tail(self, weights: Path) -> TrunkAndTail:
        whole: Any = FAMILIES[self.backbone.family](self.backbone).network(weights)
        trunk, tail = self._cut(whole.network)
        return TrunkAndTail(Normalized(trunk, self.pixels), tail).eval().requires_grad_(False)

    @torch.no_grad()
    def _cut(self, network: nn.Module) -> tuple[nn.Module, Tail]:
        """The network up to its last two dense layers or its last residual block, and those."""
        trunk: Any = copy.deepcopy(network.float().eval())
        layers: list[Any] = []
        if hasattr(trunk, "layer4"):  # a ResNet
            block, trunk.layer4[-1] = trunk.layer4[-1], nn.Identity()
            pairs = [
                (getattr(block, f"conv{k}"), getattr(block, f"bn{k}")) for k in (1, 2, 3) if hasattr(block, f"conv{k}")
            ]
            layers = [fuse_conv_bn_eval(*pair) for pair in pairs]
            trunk.avgpool = trunk.global_pool = nn.Flatten()
        elif hasattr(getattr(trunk, "pre_logits", None), "fc2"):  # timm's VGG, whose dense layers are convolutions
            layers = [trunk.pre_logits.fc1, trunk.pre_logits.fc2]
            for layer in layers:
                layer.weight = nn.Parameter(layer.weight.flatten(1))
            trunk = nn.Sequential(trunk.features, nn.Flatten())
        elif isinstance(getattr(trunk, "classifier", None), nn.Sequential):  # AlexNet
            layers, trunk.classifier = (
                [layer for layer in trunk.classifier if isinstance(layer, nn.Linear)],
                nn.Identity(),
            )

        tail = Tail([layer.weight for layer in layers], [layer.bias for layer in layers])
        images = torch.randn(1, 3, *self.pixels.geometry.crop)
        try:
            expected = network(images)
            if not layers or not (tail(trunk(images)) - expected).norm() <= 1e-3 * expected.norm():
                raise RuntimeError
        except RuntimeError:
            raise UserError(
                f"Training the last layers needs AlexNet, a VGG or a plain ResNet, not {self.backbone.choice.model}."
            ) from None
        return trunk, tail
