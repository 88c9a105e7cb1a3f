"""Encoders of raw sound and of spectrograms from the transformers library."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone
from avlearn.extractors.families.base import Extractor, ReadConfig, SequenceSoundExtractor
from avlearn.extractors.families.transformers_hub import encoder_config, load_encoder, preprocessor_settings
from avlearn.extractors.own_length import AtOwnLength, filled
from avlearn.media.grid import FPS, SAMPLE_RATE, SNIPPETS, SOUND_SAMPLES, DecodedClip

# The lengths at which a converted network is checked: one second, the shortest clip and the longest.
# They give both odd and even counts of steps, which some encoders branch on.
TRIAL_LENGTHS = (SAMPLE_RATE, SAMPLE_RATE // FPS, SOUND_SAMPLES)


def _settings(read_config: ReadConfig) -> dict[str, Any]:
    return preprocessor_settings(read_config, "feature_extractor", "audio_processor")


def _encoder(backbone: Backbone, state: dict[str, Tensor]) -> Any:
    return load_encoder(encoder_config(backbone.choice.model, backbone.architecture["config"]), state)[0]


class Stateless(nn.Module):
    """Runs a shallow copy of a module, so that nothing it remembers reaches another thread or a traced graph."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, inputs: Tensor) -> Tensor:
        return copy.copy(self.module).forward(inputs)


class SnippetMeans(nn.Module):
    """[N, samples] to [N, 10, features]: the last layer's mean in each tenth of the sound, or in each second."""

    def __init__(self, model: nn.Module, by_second: bool) -> None:
        super().__init__()
        self.model, self.by_second = model, by_second

    def forward(self, sound: Tensor) -> Tensor:
        steps = self.model(sound).last_hidden_state
        count = steps.shape[1]
        span = count * SOUND_SAMPLES // sound.shape[1] if self.by_second else count
        step, snippet = torch.arange(count, device=sound.device), torch.arange(SNIPPETS, device=sound.device)[:, None]
        overlaps = (SNIPPETS * (step + 1) > snippet * span) & (SNIPPETS * step < (snippet + 1) * span)
        return overlaps / overlaps.sum(1, keepdim=True).clamp(min=1) @ steps


class HubWaveform(Extractor):
    """wav2vec 2.0, HuBERT, WavLM and their kin. A row is the clip's sound, at its own length.

    Padding would change every step, and no attention mask undoes that where the first layer normalises over time.
    """

    stream = "audio"
    takes_padding = False

    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[None, dict[str, Any]]:
        settings, config = _settings(read_config), read_config("config.json")
        is_raw = settings.get("feature_size", 1) == 1 and "num_mel_bins" not in settings
        if not is_raw or "conv_stride" not in config or settings.get("sampling_rate", SAMPLE_RATE) != SAMPLE_RATE:
            raise UserError(
                f"{model} is not supported: it is not Whisper, AST, CLAP or a wav2vec-like encoder of raw 16 kHz sound."
            )
        return None, {"config": config, "normalize": settings.get("do_normalize", True)}

    @classmethod
    def corrections(cls, architecture: dict[str, Any]) -> list[str]:
        return ["padded sound shorter than 10 s with silence, which changes all of its features"]

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        model = _encoder(self.backbone, state)
        if getattr(model.config, "position_embeddings_type", None) == "rotary":  # they are cached for the last length
            model.encoder.embed_positions = Stateless(model.encoder.embed_positions)
        return AtOwnLength(SnippetMeans(model, self.backbone.choice.timeline), TRIAL_LENGTHS)

    def rows(self, clip: DecodedClip) -> Tensor:
        sound = torch.from_numpy(clip.sound[: clip.sound_samples])
        if self.backbone.architecture["normalize"]:
            sound = (sound - sound.mean()) / (sound.var(correction=0) + 1e-7).sqrt()
        return filled(sound, SOUND_SAMPLES)[None]

    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        return outputs[0]


class PatchesOverTime(nn.Module):
    """AST's patch tokens averaged over frequency: [N, steps, features]."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        config = model.config
        self.bands = (config.num_mel_bins - config.patch_size) // config.frequency_stride + 1
        self.steps = 1000 // config.time_stride  # the rest of its input is padding

    def forward(self, spectrograms: Tensor) -> Tensor:
        patches = self.model(spectrograms).last_hidden_state[:, 2:]
        return patches.unflatten(1, (self.bands, -1)).mean(1)[:, : self.steps]


class HubSpectrogram(SequenceSoundExtractor):
    """The Audio Spectrogram Transformer."""

    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[None, dict[str, Any]]:
        from transformers import ASTFeatureExtractor

        processor, config = ASTFeatureExtractor.from_dict(_settings(read_config)), read_config("config.json")
        if config["max_length"] < 1000:
            raise UserError(f"{model} takes less than 10 s of sound, so it is not supported.")
        if processor.sampling_rate != SAMPLE_RATE:
            raise UserError(f"{model} takes sound at {processor.sampling_rate} Hz, not 16 kHz, so it is not supported.")
        mean, std = (processor.mean, processor.std) if processor.do_normalize else (0.0, 0.5)  # it divides by 2 std
        return None, {"config": config, "mean": mean, "std": std}

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return PatchesOverTime(_encoder(self.backbone, state))

    def rows(self, clip: DecodedClip) -> Tensor:
        from torchaudio.compliance.kaldi import fbank

        architecture, config = self.backbone.architecture, self.backbone.architecture["config"]
        sound = torch.from_numpy(clip.sound)[None, : clip.sound_samples]
        bands = fbank(sound, window_type="hanning", num_mel_bins=config["num_mel_bins"])
        padded = nn.functional.pad(bands, (0, 0, 0, config["max_length"] - len(bands)))
        return ((padded - architecture["mean"]) / (2 * architecture["std"]))[None]
