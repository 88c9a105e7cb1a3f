"""The whole trainable model: the CNNs' last layers if they are trained, fixed standardisation, fusion, and a head."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from avlearn.config.methods import Training
from avlearn.models.clips import Clips, FeatureStream
from avlearn.models.fusion import HybridAttention, Inputs
from avlearn.models.heads import HEADS
from avlearn.models.recurrent import ChunkLSTM, SegmentLSTM
from avlearn.models.sound_guided import SoundGuided
from avlearn.models.tail import Tails

BLOCK_CLIPS = 512


class Output(NamedTuple):
    """What the network gives for a batch of clips.

    Attributes:
        logits: The classes' scores, of shape [clips, classes].
        video: The one vector that sums up each clip, of shape [clips, width].
        snippets: The features before they are pooled over time, of shape [clips, modalities, snippets, width].
            From an LSTM, the shape is [clips, streams, segments, width].
    """

    logits: Tensor
    video: Tensor
    snippets: Tensor


class Standardizer(nn.Module):
    """Centres one stream and scales it to unit variance overall. A clip without sound sits at the centre."""

    def __init__(self, stream: FeatureStream) -> None:
        super().__init__()
        self.stream = stream
        self.mean = nn.Buffer(torch.zeros(stream.width))
        self.scale = nn.Buffer(torch.ones(()))

    def _present(self, clips: Clips) -> Tensor:
        return clips.has_sound | (self.stream.modality == "picture")

    def fit(self, clips: Clips) -> None:
        count, total, squares = 0, torch.zeros_like(self.mean, dtype=torch.float64), 0.0
        for block in clips.blocks(BLOCK_CLIPS):
            snippets = block.features[self.stream.name][self._present(block)].flatten(0, 1).double()
            count, total, squares = (
                count + len(snippets),
                total + snippets.sum(0),
                squares + snippets.square().sum().item(),
            )
        if count:
            variance = squares / count / self.stream.width - (total / count).square().mean().item()
            self.mean.copy_(total / count)
            self.scale.fill_(variance**0.5 if variance > 1e-12 else 1)

    def forward(self, clips: Clips) -> Tensor:
        scales = (self._present(clips) / self.scale)[:, None, None]
        return clips.features[self.stream.name].to(self.mean.dtype, copy=True).sub_(self.mean).mul_(scales)


class Classifier(nn.Module):
    def __init__(
        self, streams: list[FeatureStream], settings: Training, tails: dict[str, Tensor] | None = None
    ) -> None:
        """`tails` has the weights of the layers that the streams of activations enter."""
        super().__init__()
        self.tails = Tails(streams, tails or {})
        self.streams = streams = [stream for stream in streams if not stream.feeds]
        self.standardizers = nn.ModuleList(Standardizer(stream) for stream in streams)
        self.fusion: HybridAttention | SoundGuided | SegmentLSTM
        if settings.network == "attention":
            self.fusion = HybridAttention(streams, settings.width, settings.dropout)
        elif settings.network == "sound_guided":
            self.fusion = SoundGuided(streams, settings.width)
        else:
            network = SegmentLSTM if settings.network == "ts_lstm" else ChunkLSTM
            self.fusion = network(streams, settings.width, settings.dropout, settings.segments)
        self.head = HEADS[settings.head](self.fusion.video_width)

    def standardize_like(self, clips: Clips) -> None:
        """Each stream is fitted once. For sound, that is when the first clips that have any arrive."""
        for standardizer in self.standardizers:
            assert isinstance(standardizer, Standardizer)
            if not self.head.classes or (standardizer.stream.modality == "sound" and not standardizer.mean.any()):
                standardizer.fit(clips)

    def inputs(self, clips: Clips) -> Inputs:
        clips = self.tails(clips)
        return {stream.name: scaled(clips) for stream, scaled in zip(self.streams, self.standardizers, strict=True)}

    def forward(self, clips: Clips | Inputs) -> Output:
        return self.from_snippets(self.fusion(self.inputs(clips) if isinstance(clips, Clips) else clips))

    def from_snippets(self, snippets: Tensor) -> Output:
        video = self.fusion.video(snippets)
        return Output(self.head(video), video, snippets)

    @torch.no_grad()
    def embed(self, clips: Clips) -> Tensor:
        """Video-level features of any number of clips. Call it outside training, where dropout is off."""
        return torch.cat([self(block).video for block in clips.blocks(BLOCK_CLIPS)])
