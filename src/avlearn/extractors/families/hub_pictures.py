"""Image and video encoders of the transformers library."""

from typing import Any

import torch
from torch import Tensor, nn

from avlearn.errors import UserError
from avlearn.extractors.backbone import Pixels
from avlearn.extractors.families.base import ImageExtractor, ReadConfig, VideoExtractor
from avlearn.extractors.families.hub_pixels import measure_pixels
from avlearn.extractors.families.transformers_hub import (
    encoder_config,
    load_encoder,
    picture_processor,
    preprocessor_settings,
)
from avlearn.media.grid import FRAMES_PER_SNIPPET


def _describe(model: str, read_config: ReadConfig, frames: int, *parts: str) -> tuple[Pixels, dict[str, Any]]:
    config = read_config("config.json")
    encoder_config(model, config)  # an unusable type is refused before its weights are fetched
    processor = picture_processor(model, config, preprocessor_settings(read_config, *parts))
    pixels, blue_first = measure_pixels(model, processor, frames)
    return pixels, {"config": config} | ({"blue_first": True} if blue_first else {})


class BlueFirst(nn.Module):
    def forward(self, pictures: Tensor) -> Tensor:
        return pictures.flip(1)


def _in_its_channel_order(network: nn.Module, architecture: dict[str, Any]) -> nn.Module:
    return nn.Sequential(BlueFirst(), network) if architecture.get("blue_first") else network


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


class UnmaskedImage(nn.Module):
    """ViT-MAE's mean token. Even in inference it shuffles its patches by some noise, and drops a share of them."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        model.config.mask_ratio = 0.0
        self.model = model
        self.order = nn.Buffer(torch.arange(model.embeddings.patch_embeddings.num_patches))

    def forward(self, images: Tensor) -> Tensor:
        return self.model(pixel_values=images, noise=self.order.expand(images.shape[0], -1)).last_hidden_state.mean(1)


class HubImage(ImageExtractor):
    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[Pixels, dict[str, Any]]:
        if "num_frames" in read_config("config.json"):
            raise UserError(f"{model} takes several frames at once, so it belongs under `video`.")
        return _describe(model, read_config, 1, "image_processor")

    @classmethod
    def corrections(cls, architecture: dict[str, Any]) -> list[str]:
        config = architecture["config"]
        if config["model_type"] == "vit_mae" and config.get("mask_ratio") != 0:
            return ["hid patches of each frame at random"]
        if any(config.get("pretrained_window_sizes") or ()):
            return ["ignored the window sizes that it was pretrained with"]
        return []

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        config = encoder_config(self.backbone.choice.model, self.backbone.architecture["config"])
        model, has_pooler = load_encoder(config, state)
        network = UnmaskedImage(model) if config.model_type == "vit_mae" else PooledImage(model, has_pooler)
        return _in_its_channel_order(network, self.backbone.architecture)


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
        frames = read_config("config.json")["num_frames"]
        pixels, architecture = _describe(model, read_config, FRAMES_PER_SNIPPET, "video_processor", "image_processor")
        return pixels, architecture | {"frames": frames}

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        architecture = self.backbone.architecture
        model, _ = load_encoder(encoder_config(self.backbone.choice.model, architecture["config"]), state)
        return _in_its_channel_order(PooledVideo(model, architecture["frames"]), architecture)
