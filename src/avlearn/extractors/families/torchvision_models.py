"""torchvision's ResNets, AlexNet and GoogLeNet without their classifiers, preprocessed as for their V1 weights."""

from typing import Any

import torch
from torch import Tensor, nn

from avlearn.extractors.backbone import Backbone, Pixels
from avlearn.extractors.families.base import ImageExtractor, ReadConfig, VideoExtractor
from avlearn.media.grid import Geometry

# Its weights were ported from TensorFlow, and expect inputs between -1 and 1.
GOOGLENET = {"transform_input": True, "aux_logits": False, "init_weights": False}


def _headless(backbone: Backbone, state: dict[str, Tensor]) -> nn.Module:
    import torchvision

    name = backbone.architecture["name"]
    with torch.device("meta"):
        network: nn.Module = torchvision.models.get_model(name, **(GOOGLENET if name == "googlenet" else {}))
    last = "classifier.6" if name == "alexnet" else "fc"
    network.set_submodule(last, nn.Identity())
    # Older official files have no batch counters, which inference does not use.
    counters = {key: torch.tensor(0) for key in network.state_dict() if key.endswith("num_batches_tracked")}
    kept = {key: value for key, value in state.items() if not key.startswith((f"{last}.", "aux1.", "aux2."))}
    network.load_state_dict(counters | kept, assign=True)
    return network


class TorchvisionImage(ImageExtractor):
    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[Pixels, dict[str, Any]]:
        mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
        return Pixels(geometry=Geometry(256, (224, 224)), frames=8, mean=mean, std=std), {"name": model}

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return _headless(self.backbone, state)


class VideoResNet(VideoExtractor):
    @classmethod
    def describe(cls, model: str, read_config: ReadConfig) -> tuple[Pixels, dict[str, Any]]:
        mean, std = (0.43216, 0.394666, 0.37645), (0.22803, 0.22145, 0.216989)
        geometry = Geometry((128, 171), (112, 112), "bilinear_no_antialias")  # as its weights were trained
        return Pixels(geometry=geometry, frames=8, mean=mean, std=std), {"name": model}

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return _headless(self.backbone, state)
