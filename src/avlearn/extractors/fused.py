"""Rewriting a convolutional network so that it moves less memory, which is what limits it on a GPU."""

import operator
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.fx.experimental.optimization import fuse
from torch.nn.functional import pad

Convolution = nn.Conv2d | nn.Conv3d
CHANNEL_MULTIPLE = 16  # tensor cores are slow with other widths, such as R(2+1)D's 45, 230 and 921


class ConvolutionAndReLU(nn.Module):
    """In half precision, cuDNN adds the bias and the shortcut, and applies the ReLU, as it writes the output."""

    def __init__(self, convolution: Convolution) -> None:
        super().__init__()
        self.convolution = convolution

    def forward(self, maps: Tensor, shortcut: Tensor | None = None) -> Tensor:
        layer: Any = self.convolution
        if not (maps.is_cuda and maps.dtype == torch.float16 and torch.backends.cudnn.is_acceptable(maps)):
            return (layer(maps) if shortcut is None else layer(maps) + shortcut).relu_()
        weight, rest = layer.weight.half(), (layer.bias.half(), layer.stride, layer.padding, layer.dilation, 1)
        if shortcut is None:
            return torch.cudnn_convolution_relu(maps, weight, *rest)
        return torch.cudnn_convolution_add_relu(maps, weight, shortcut, 1, *rest)


def fused(network: nn.Module) -> nn.Module:
    """The same function, with batch norm, shortcuts and ReLUs folded into the convolutions before them."""
    traced: Any = fuse(network)
    for node in list(traced.graph.nodes):
        if isinstance(_module(node), nn.ReLU):
            _fold_relu(node)
    traced.graph.eliminate_dead_code()
    traced.delete_all_unused_submodules()
    traced.recompile()
    return traced


def _module(node: Any) -> Any:
    if getattr(node, "op", None) != "call_module":
        return None
    return node.graph.owning_module.get_submodule(node.target)


def _plain_convolution(node: Any) -> Any:
    """The node's layer, if that is an ordinary convolution that is called nowhere else."""
    layer = _module(node)
    if type(layer) not in (nn.Conv2d, nn.Conv3d) or len(node.graph.find_nodes(op=node.op, target=node.target)) > 1:
        return None
    is_plain = layer.groups == 1 and layer.padding_mode == "zeros" and not isinstance(layer.padding, str)
    return layer if is_plain and layer.bias is not None else None


def _fold_relu(relu: Any) -> None:
    source: Any = relu.args[0]
    shortcut: list[fx.Node] = []
    if source.target in (operator.add, operator.iadd) and len(source.users) == 1 and len(source.all_input_nodes) == 2:
        source, *shortcut = source.args
    if not (layer := _plain_convolution(source)) or len(source.users) > 1:
        return
    if not shortcut and len(relu.users) == 1 and (following := _plain_convolution(next(iter(relu.users)))):
        _widen(layer, following)
    relu.graph.owning_module.add_submodule(name := f"fused_{source.name}", ConvolutionAndReLU(layer))
    relu.target, relu.args = name, (source.args[0], *shortcut)


def _widen(layer: Any, following: Any) -> None:
    """Put channels of zeros between two layers."""
    extra, window = -len(layer.weight) % CHANNEL_MULTIPLE, (0, 0) * len(layer.kernel_size)
    layer.weight.data = pad(layer.weight.data, (*window, 0, 0, 0, extra))
    layer.bias.data = pad(layer.bias.data, (0, extra))
    following.weight.data = pad(following.weight.data, (*window, 0, extra))
