"""Whisper's encoder, run on the first 10 s of its 30 s of positions."""

from functools import cache
from typing import Any

import torch
import torchaudio
from torch import Tensor, nn

from avlearn.extractors.families.base import LastHiddenState, ReadConfig, SequenceSoundExtractor
from avlearn.media.grid import SAMPLE_RATE, SOUND_SAMPLES, DecodedClip

HOP = 160
POSITIONS = SOUND_SAMPLES // (2 * HOP)
ENCODER_KEYS = ("d_model", "encoder_attention_heads", "encoder_ffn_dim", "encoder_layers", "num_mel_bins")


@cache
def _mel_spectrogram(bands: int) -> nn.Module:
    return torchaudio.transforms.MelSpectrogram(
        SAMPLE_RATE, n_fft=400, hop_length=HOP, n_mels=bands, norm="slaney", mel_scale="slaney"
    )


def log_mel(sound: Tensor, bands: int) -> Tensor:
    """[samples] at 16 kHz to [bands, frames], within 80 dB of the peak."""
    logs = _mel_spectrogram(bands)(sound)[:, :-1].clamp(min=1e-10).log10()
    return (logs.clamp(min=logs.max() - 8) + 4) / 4


class Whisper(SequenceSoundExtractor):
    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[None, dict[str, Any]]:
        config = read_config("config.json")
        activation = config.get("activation_function", "gelu")
        unusual = {} if activation == "gelu" else {"activation_function": activation}
        return None, {key: config[key] for key in ENCODER_KEYS} | unusual

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        from transformers.models.whisper.modeling_whisper import WhisperConfig, WhisperEncoder
        from transformers.utils.logging import set_verbosity_error

        set_verbosity_error()
        sizes = {key: self.backbone.architecture[key] for key in ENCODER_KEYS}
        activation = self.backbone.architecture.get("activation_function", "gelu")
        encoder = WhisperEncoder(WhisperConfig(**sizes, activation_function=activation, max_source_positions=POSITIONS))
        weights = {key.partition("encoder.")[2]: value for key, value in state.items() if "encoder." in key}
        weights["embed_positions.weight"] = weights["embed_positions.weight"][:POSITIONS]
        encoder.load_state_dict(weights)
        return LastHiddenState(encoder)

    def rows(self, clip: DecodedClip) -> Tensor:
        return log_mel(torch.from_numpy(clip.sound), self.backbone.architecture["num_mel_bins"])[None]
