"""How fast, how jerkily and how unevenly things move, once the camera's motion is taken out. There is no network."""

import torch
from torch import Tensor, nn

from avlearn.extractors.families.base import Extractor
from avlearn.flow.fields import decode
from avlearn.flow.regions import NOISE_PIXELS, own_motion
from avlearn.media.grid import DecodedClip

CELLS = 56  # across the frame, so that a limb has cells of its own
# Most of a frame is background, so the upper ones describe the actors, whether those are near or far.
QUANTILES = (0.5, 0.75, 0.9, 0.97, 0.99, 0.999)


def flow_statistics(flow: Tensor) -> Tensor:
    """[fields, 2, H, W] to [fields, 18]: quantiles of the speed, and of the flow's change over time and over space.

    They are logarithms, so that a linear detector can weigh their ratios, which do not depend on an actor's size.
    """
    own = own_motion(flow, CELLS)
    over_time = own.diff(dim=0) if len(own) > 1 else torch.zeros_like(own)
    over_time = torch.cat([over_time[:1], over_time])[: len(own)]
    over_space = torch.cat(torch.gradient(own, dim=(1, 2)), dim=3)
    # At the edge, flow is a guess about what enters the frame.
    sizes = torch.stack([each[:, 1:-1, 1:-1].norm(dim=3).flatten(1) for each in (own, over_time, over_space)], dim=1)
    return (sizes.quantile(torch.tensor(QUANTILES), dim=2) + NOISE_PIXELS).log().permute(1, 2, 0).flatten(1)


class FlowStatistics(Extractor):
    stream = "flow"

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return nn.Identity()

    def rows(self, clip: DecodedClip) -> Tensor:
        assert clip.flow is not None
        return flow_statistics(decode(torch.from_numpy(clip.flow)))

    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        return outputs
