"""TCD (Park et al. 2021): distilling each time and channel by its importance, on PODNet's classifier."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from avlearn.config.methods.three_stream import TCDSettings
from avlearn.methods.learner import Tensors
from avlearn.methods.podnet import PODNet
from avlearn.models.classifier import BLOCK_CLIPS, Output
from avlearn.models.clips import Clips
from avlearn.models.recurrent import SegmentLSTM


def orthogonality(maps: Tensor) -> Tensor:
    """How alike the time steps of maps [clips, streams, time, channels] are."""
    units = normalize(maps, dim=3)
    return (units @ units.mT - torch.eye(maps.shape[2], device=maps.device)).square().mean()


class TCD(PODNet[TCDSettings]):
    importance: Tensor  # [streams, time, channels], with mean 1 in each stream

    def map_distillation(self, old: Tensor, new: Tensor) -> Tensor:
        return (self.importance * (new - old).square()).mean()

    def regularization(self, output: Output) -> dict[str, Tensor]:
        return {"orthogonality": self.settings.orthogonality * orthogonality(output.snippets)}

    def after_phase(self, clips: Clips, capacity: int) -> None:
        trained_on = clips + self.memory if self.memory else clips
        squares = torch.stack([self._squared_gradients(block) for block in trained_on.blocks(BLOCK_CLIPS)]).sum(0)
        means = squares.mean((1, 2), keepdim=True)
        # The hinge leaves no gradient once every clip is beyond the margin; then all count alike.
        self.importance = torch.where(means > 0, squares / means, 1)
        super().after_phase(clips, capacity)

    @torch.enable_grad()
    def _squared_gradients(self, clips: Clips) -> Tensor:
        """Of each clip's loss by each LSTM output, through the later steps too; summed over the clips."""
        assert isinstance(self.model.fusion, SegmentLSTM)
        steps = self.model.fusion.steps(self.model.inputs(clips))
        output = self.model.from_snippets(torch.stack(steps, 2).transpose(0, 1))
        return (
            torch.stack(torch.autograd.grad(self.classification(output, clips.labels).sum(), steps), 1).square().sum(2)
        )

    def carried(self) -> Tensors:
        return super().carried() | {"importance": self.importance}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        super().restore(weights, carried)
        self.importance = carried["importance"].to(self.device)
