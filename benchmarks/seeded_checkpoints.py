"""Random checkpoints in the official file formats of the `paper` preset, for timing and for parity tests.

They say nothing about accuracy.
"""

from pathlib import Path

import torch
import torchvision
from torch import nn

from avlearn.extractors.families.vggish import VGGishNetwork
from avlearn.hashing import file_sha256

STREAMS = {"audio": "vggish", "image": "resnet152", "video": "r2plus1d_18"}


def _resnet(name: str, example: torch.Tensor) -> nn.Module:
    """Weak residual branches and fitted batch statistics keep the activations in a trained network's range."""
    network = torchvision.models.get_model(name, zero_init_residual=name == "resnet152")
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
            module.momentum = 1.0
            module.weight.data.clamp_(min=0.1).mul_(torch.empty_like(module.weight).uniform_(0.8, 1.2))
            module.bias.data.normal_(0.2, 0.1).mul_(module.weight.data)
    with torch.no_grad():
        network(example)
    return network


def _vggish() -> nn.Module:
    network = VGGishNetwork()
    for parameter in network.parameters():
        if parameter.ndim > 1:
            parameter.data.mul_(6**0.5)  # He's variance, so that the input still matters at the end
    return network


def write_checkpoints(folder: Path) -> dict[str, dict[str, str]]:
    """Write the three files, and return the `features` entry of a config that uses them."""
    torch.manual_seed(0)
    networks = {
        "vggish": _vggish(),
        "resnet152": _resnet("resnet152", torch.randn(4, 3, 128, 128)),
        "r2plus1d_18": _resnet("r2plus1d_18", torch.randn(2, 3, 8, 64, 64)),
    }
    features = {}
    for stream, model in STREAMS.items():
        path = folder / f"{model}.pth"
        torch.save(networks[model].state_dict(), path)
        features[stream] = {"model": model, "weights": str(path), "sha256": file_sha256(path)}
    return features
