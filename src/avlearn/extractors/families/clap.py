"""The sound tower of CLAP, whose features can be compared with sentences."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torchaudio.functional import resample

from avlearn.extractors.families.base import Extractor, ReadConfig
from avlearn.extractors.families.transformers_hub import load_encoder, parsed_config, preprocessor_settings
from avlearn.media.grid import SAMPLE_RATE, SNIPPETS, DecodedClip

SPECTROGRAM_KEYS = ("feature_size", "sampling_rate", "hop_length", "fft_window_size", "frequency_min", "frequency_max")


class ProjectedSound(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.tower, self.projection = model.audio_model, model.audio_projection
        # Fusion is for sound longer than 10 s, and a clip keeps no more than that.
        self.tower.audio_encoder.enable_fusion = self.tower.audio_encoder.patch_embed.enable_fusion = False

    def forward(self, spectrograms: Tensor) -> Tensor:
        return self.projection(self.tower(spectrograms).pooler_output)


class Clap(Extractor):
    """A row is the clip's sound, repeated to fill 10 s. It gives one vector, which all the snippets share."""

    stream = "audio"
    takes_padding = False

    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[None, dict[str, Any]]:
        settings = preprocessor_settings(read_config, "feature_extractor", "audio_processor")
        kept = {key: settings[key] for key in (*SPECTROGRAM_KEYS, "truncation", "padding") if key in settings}
        return None, {"config": read_config("config.json"), "spectrogram": kept}

    @cached_property
    def _processor(self) -> Any:
        from transformers import ClapFeatureExtractor

        return ClapFeatureExtractor(**self.backbone.architecture["spectrogram"])

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return ProjectedSound(load_encoder(parsed_config(self.backbone.architecture["config"]), state)[0])

    def rows(self, clip: DecodedClip) -> Tensor:
        rate = self._processor.sampling_rate
        sound = resample(torch.from_numpy(clip.sound[: clip.sound_samples]), SAMPLE_RATE, rate).numpy()
        spectrograms = np.asarray(self._processor(sound, sampling_rate=rate)["input_features"])
        return torch.from_numpy(spectrograms[:, :1]).float()  # for fusion, there are four copies

    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        return outputs.expand(SNIPPETS, -1)
