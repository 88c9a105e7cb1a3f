"""AV-CIL's network (Pian et al. 2023), without its attention over space: the sound weighs the picture's snippets."""

import torch
from torch import Tensor, nn

from avlearn.models.clips import FeatureStream
from avlearn.models.fusion import Inputs, equally_long


class SoundGuided(nn.Module):
    def __init__(self, streams: list[FeatureStream], width: int) -> None:
        super().__init__()
        self.video_width, self.modalities = width, sorted({stream.modality for stream in streams})
        self.names = [[stream.name for stream in streams if stream.modality == each] for each in self.modalities]
        widths = [sum(stream.width for stream in streams if stream.modality == each) for each in self.modalities]
        self.projections = nn.ModuleList(nn.Linear(own, width) for own in widths)
        self.guides = nn.ModuleList(nn.Linear(own, widths[0]) for own in widths if len(widths) == 2)

    def _joined(self, inputs: Inputs) -> list[Tensor]:
        """For each modality, the picture first: [clips, snippets, its streams' widths]."""
        inputs = equally_long(inputs)
        return [torch.cat([inputs[name] for name in names], dim=2) for names in self.names]

    def attention_scores(self, inputs: Inputs) -> Tensor:
        """[clips, snippets, picture channels]. A softmax over the snippets gives each channel's weights."""
        picture, sound = self._joined(inputs)
        return self.guides[0](picture).tanh() * self.guides[1](sound.mean(1, keepdim=True)).tanh()

    def attended(self, inputs: Inputs, scores: Tensor | None) -> Tensor:
        """Each modality's feature, as [clips, modalities, 1, width]. Without `scores`, all snippets count alike."""
        first, *others = self._joined(inputs)
        pooled = [first.mean(1) if scores is None else (scores.softmax(1) * first).sum(1), *(x.mean(1) for x in others)]
        return torch.stack([layer(x).relu() for layer, x in zip(self.projections, pooled, strict=True)], 1)[:, :, None]

    def forward(self, inputs: Inputs) -> Tensor:
        return self.attended(inputs, self.attention_scores(inputs) if self.guides else None)

    def video(self, features: Tensor) -> Tensor:
        return features.sum((1, 2))
