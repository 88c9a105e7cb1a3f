"""Any timm image model: its pooled features, with the preprocessing that its config states."""

from typing import Any

from torch import Tensor, nn

from avlearn.extractors.backbone import Pixels
from avlearn.extractors.families.base import ImageExtractor, ReadConfig
from avlearn.media.grid import Geometry


class TimmImage(ImageExtractor):
    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[Pixels, dict[str, Any]]:
        config = read_config("config.json")
        data = config.get("pretrained_cfg", config)
        _, height, width = data["input_size"]
        size = (int(height / data.get("crop_pct", 0.875)), int(width / data.get("crop_pct", 0.875)))
        geometry = Geometry(
            size if data.get("crop_mode") == "squash" else max(size),
            (height, width),
            "bilinear" if data.get("interpolation") == "bilinear" else "bicubic",
        )
        arguments = {"num_classes": config.get("num_classes", 1000), **config.get("model_args", {})}
        name = ".".join(filter(None, [config["architecture"], data.get("tag")]))
        pixels = Pixels(geometry=geometry, frames=2, mean=data["mean"], std=data["std"])
        return pixels, {"name": name, "arguments": arguments}

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        import timm

        # Not `create_model`, which would follow a hub prefix or a checkpoint path from anyone's model file.
        name, _, tag = self.backbone.architecture["name"].partition(".")
        create = timm.model_entrypoint(name)
        network = create(pretrained=False, pretrained_cfg=tag or None, **self.backbone.architecture["arguments"])
        network.load_state_dict(state)
        network.reset_classifier(0)
        return network
