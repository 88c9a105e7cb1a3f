"""Image, video and waveform encoders of the transformers library. No code from the hub is run."""

import re
from typing import Any

import torch
from torch import Tensor, nn

from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone, Pixels
from avlearn.extractors.families.base import (
    ImageExtractor,
    LastHiddenState,
    ReadConfig,
    SequenceSoundExtractor,
    VideoExtractor,
)
from avlearn.media.grid import FRAMES_PER_SNIPPET, SAMPLE_RATE, DecodedClip, Geometry

BICUBIC = 3  # as PIL numbers it
# What a checkpoint may lack, because it is then not used.
OPTIONAL_KEYS = ("pooler.", "masked_spec_embed", "num_batches_tracked")


def _inert(config: dict[str, Any]) -> dict[str, Any]:
    """Without the keys that make transformers fetch and run code. A config may come from anyone's model file."""
    return {
        key: _inert(value) if isinstance(value, dict) else value
        for key, value in config.items()
        if not re.search("^_|implementation|kernel(s|_config)|quantization|auto_map|remote|^backbone$|pretrained", key)
    }


def _load(backbone: Backbone, state: dict[str, Tensor]) -> tuple[nn.Module, bool]:
    """The encoder, and whether the checkpoint holds its pooler."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.for_model(**_inert(backbone.architecture["config"]))
    config = getattr(config, "vision_config", config)  # CLIP and its kin: the picture's tower alone
    model, report = transformers.MODEL_MAPPING[type(config)].from_pretrained(
        None, config=config, state_dict=state, dtype=torch.float32, output_loading_info=True
    )
    if lacking := [key for key in report["missing_keys"] if not any(part in key for part in OPTIONAL_KEYS)]:
        raise RuntimeError(f"it lacks {', '.join(sorted(lacking))}")
    return model, not any("pooler." in key for key in report["missing_keys"])


def _pixels(processor: dict[str, Any], frames: int) -> Pixels:
    def pair(size: Any) -> tuple[int, int]:
        if isinstance(size, int):
            return size, size
        return (size["height"], size["width"]) if "height" in size else pair(size["shortest_edge"])

    size = processor["size"]
    crop = pair(processor["crop_size"] if processor.get("do_center_crop") and "crop_size" in processor else size)
    resize: int | tuple[int, int] = pair(size)
    if "crop_pct" in processor:
        resize = int(max(crop) / processor["crop_pct"])
    elif processor.get("do_center_crop") if isinstance(size, int) else "height" not in size:
        resize = max(*pair(size), *crop)
    return Pixels(
        geometry=Geometry(resize, crop, "bicubic" if processor.get("resample") == BICUBIC else "bilinear"),
        frames=frames,
        mean=processor["image_mean"],
        std=processor["image_std"],
    )


class PooledImage(nn.Module):
    def __init__(self, model: nn.Module, has_pooler: bool) -> None:
        super().__init__()
        self.model, self.has_pooler = model, has_pooler

    def forward(self, images: Tensor) -> Tensor:
        output = self.model(pixel_values=images)
        pooled = getattr(output, "pooler_output", None)
        if self.has_pooler and pooled is not None:
            return pooled.flatten(1)
        hidden = output.last_hidden_state
        if hidden.ndim == 4:
            return hidden.mean((2, 3))
        return hidden.mean(1) if pooled is None else hidden[:, 0]  # the class token, which the pooler would read


class HubImage(ImageExtractor):
    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[Pixels, dict[str, Any]]:
        return _pixels(read_config("preprocessor_config.json"), 1), {"config": read_config("config.json")}

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return PooledImage(*_load(self.backbone, state))


class PooledVideo(nn.Module):
    """The mean token of a snippet, whose frames are repeated to the count that the model was trained on."""

    def __init__(self, model: nn.Module, frames: int) -> None:
        super().__init__()
        self.model, self.frames = model, frames

    def forward(self, stacks: Tensor) -> Tensor:
        chosen = torch.arange(self.frames, device=stacks.device) * stacks.shape[2] // self.frames
        return self.model(stacks.transpose(1, 2)[:, chosen]).last_hidden_state.mean(1)


class HubVideo(VideoExtractor):
    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[Pixels, dict[str, Any]]:
        pixels = _pixels(read_config("preprocessor_config.json"), FRAMES_PER_SNIPPET)
        config = read_config("config.json")
        return pixels, {"config": config, "frames": config["num_frames"]}

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return PooledVideo(_load(self.backbone, state)[0], self.backbone.architecture["frames"])


class HubWaveform(SequenceSoundExtractor):
    """wav2vec 2.0, HuBERT, WavLM and other encoders of raw sound."""

    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[None, dict[str, Any]]:
        processor = read_config("preprocessor_config.json")
        if (
            processor.get("feature_size") != 1
            or "num_mel_bins" in processor
            or processor["sampling_rate"] != SAMPLE_RATE
        ):
            raise UserError(f"{model} is not Whisper, AST or an encoder of raw 16 kHz sound, so it is not supported.")
        return None, {"config": read_config("config.json"), "normalize": processor.get("do_normalize", True)}

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return LastHiddenState(_load(self.backbone, state)[0])

    def rows(self, clip: DecodedClip) -> Tensor:
        sound = torch.tensor(clip.sound)
        if self.backbone.architecture["normalize"]:
            heard = sound[: clip.sound_samples]
            heard.sub_(heard.mean()).div_((heard.var(correction=0) + 1e-7).sqrt())
        return sound[None]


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
        processor, config = read_config("preprocessor_config.json"), read_config("config.json")
        if config["max_length"] < 1000:
            raise UserError(f"{model} takes less than 10 s of sound, so it is not supported.")
        return None, {"config": config, "mean": processor["mean"], "std": processor["std"]}

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return PatchesOverTime(_load(self.backbone, state)[0])

    def rows(self, clip: DecodedClip) -> Tensor:
        from torchaudio.compliance.kaldi import fbank

        architecture, config = self.backbone.architecture, self.backbone.architecture["config"]
        sound = torch.from_numpy(clip.sound)[None, : clip.sound_samples]
        bands = fbank(sound, window_type="hanning", num_mel_bins=config["num_mel_bins"])
        padded = nn.functional.pad(bands, (0, 0, 0, config["max_length"] - len(bands)))
        return ((padded - architecture["mean"]) / (2 * architecture["std"]))[None]
