"""The base of ridge's rivals, which read one vector a clip: its pooled streams, scaled and joined."""

from typing import Any, ClassVar

import torch
from torch import Tensor

from avlearn.config.methods.closed_form import JoinedSettings
from avlearn.methods.closed_form import BLOCK_CLIPS, POOLING, ClosedForm, normalized, pooled, present, spread
from avlearn.methods.learner import Tensors
from avlearn.models.clips import Clips, FeatureStream


class Joined[S: JoinedSettings](ClosedForm[S]):
    candidates: ClassVar[dict[str, list[Any]]] = POOLING | {"centre": [False, True]}

    def _pooled(self, clips: Clips, stream: FeatureStream) -> Tensor:
        blocks = clips.features[stream.name].split(BLOCK_CLIPS)
        return torch.cat([pooled(normalized(block, self.settings), self.settings) for block in blocks])

    def begin(self, clips: Clips) -> None:
        assert self.settings.stream_weights
        centres, scales = [], []
        for stream in self.streams:
            rows = self._pooled(clips, stream)[present(clips, stream)]
            centres.append(rows.sum(0) / max(len(rows), 1) * bool(self.settings.centre))
            scales.append(torch.full_like(centres[-1], self.settings.stream_weights[stream.name] / spread(rows)))
        self.centre, self.scale = torch.cat(centres), torch.cat(scales)

    def rows(self, clips: Clips) -> Tensor:
        """Missing sound is zero."""
        parts = [self._pooled(clips, stream) for stream in self.streams]
        masks = [present(clips, stream)[:, None].expand_as(x) for stream, x in zip(self.streams, parts, strict=True)]
        return ((torch.cat(parts, dim=1) - self.centre) * self.scale).where(torch.cat(masks, dim=1), 0)

    def weights(self) -> Tensors:
        return {"centre": self.centre, "scale": self.scale}

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        self.centre, self.scale = weights["centre"].to(self.device), weights["scale"].to(self.device)
