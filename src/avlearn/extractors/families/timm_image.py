"""Any timm image model: its pooled features, with the preprocessing that its config states."""

from typing import Any

from torch import Tensor, nn

from avlearn.errors import UserError
from avlearn.extractors.backbone import Pixels
from avlearn.extractors.families.base import ImageExtractor, ReadConfig
from avlearn.media.grid import Geometry

# What timm assumes where a config leaves a key out or sets it to null.
DEFAULTS: dict[str, Any] = {
    "input_size": (3, 224, 224),
    "crop_pct": 0.875,
    "crop_mode": "center",
    "interpolation": "bicubic",
    "mean": (0.485, 0.456, 0.406),
    "std": (0.229, 0.224, 0.225),
}
FILTERS: dict[str, Any] = {"bilinear": "bilinear", "bicubic": "bicubic", "nearest": "point", "lanczos": "lanczos"}


def _geometry(model: str, data: dict[str, Any]) -> Geometry:
    channels, height, width = data["input_size"]
    squashes, size = data["crop_mode"] == "squash", (int(height / data["crop_pct"]), int(width / data["crop_pct"]))
    obstacles = {
        f"takes {channels} channels, not red, green and blue": channels != 3,
        "puts a border around the picture": data["crop_mode"] == "border" or data["crop_pct"] > 1,
        "fits the picture to an input that is not square": height != width and not squashes,
        f"resizes with the {data['interpolation']} filter": data["interpolation"] not in FILTERS,
    }
    if obstacle := next((text for text, applies in obstacles.items() if applies), None):
        raise UserError(f"{model} is not supported: it {obstacle}, and avlearn cannot give it such frames.")
    return Geometry(size if squashes else size[0], (height, width), FILTERS[data["interpolation"]])


def _registered(name: str) -> Any:
    """timm's own config of `architecture.tag`, or of the architecture if the tag is someone else's."""
    import timm

    architecture = name.partition(".")[0]
    if not timm.is_model(architecture):
        raise UserError(f"timm {timm.__version__} does not have the architecture '{architecture}'.")
    try:
        return timm.get_pretrained_cfg(name)
    except RuntimeError:
        return timm.get_pretrained_cfg(architecture)


class TimmImage(ImageExtractor):
    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[Pixels, dict[str, Any]]:
        config = read_config("config.json")
        data = DEFAULTS | {key: value for key, value in config.get("pretrained_cfg", config).items() if value}
        name = ".".join(filter(None, [config["architecture"], data.get("tag")]))
        classes = config.get("num_classes", config.get("pretrained_cfg", {}).get("num_classes", 1000))
        arguments = {"num_classes": classes, **(config.get("model_args") or {})}
        geometry = _geometry(model, data)
        if data.get("fixed_input_size") and (own := _registered(name)) and own.input_size[1:] != geometry.crop:
            arguments.setdefault("img_size", list(geometry.crop))
        pixels = Pixels(geometry=geometry, frames=2, mean=data["mean"], std=data["std"])
        return pixels, {"name": name, "arguments": arguments}

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        import timm

        # Not `create_model`, which would follow a hub prefix or a checkpoint path from anyone's model file.
        name = self.backbone.architecture["name"]
        tag, create = getattr(_registered(name), "tag", None), timm.model_entrypoint(name.partition(".")[0])
        network = create(pretrained=False, pretrained_cfg=tag or None, **self.backbone.architecture["arguments"])
        network.load_state_dict(state)
        network.reset_classifier(0)
        return network
