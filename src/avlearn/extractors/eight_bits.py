"""A transformer's dense layers in 8-bit integers, which a CPU with VNNI instructions multiplies several times as fast.

Weights are rounded here, each group to its own range. OpenVINO rounds the inputs as they come, in the same groups.
"""

from typing import Any

import numpy as np

from avlearn.extractors.converted import openvino

GROUP = 64  # values that share a scale; with 128, SigLIP's error is half as large again
FEWEST_LAYERS = 48  # as in eight blocks; a smaller network has too little to gain
# The first layers stay in float32. In SigLIP, rounding them makes as much error as rounding all the others.
EXACT_SHARE = 1 / 6


def _sees_one_row(layer: Any) -> bool:
    """As a layer after the pooling does, which takes next to no time."""
    shape = layer.get_input_partial_shape(0)
    return bool(shape.is_static and np.prod(list(shape.to_shape())[:-1]) == 1)


def dense_layers(model: Any) -> list[Any]:
    """Those that are worth rounding, which are none in a convolutional or a small network."""
    layers = [
        layer
        for layer in model.get_ordered_ops()
        if layer.get_type_name() == "MatMul"
        and layer.get_attributes()["transpose_b"]
        and (weights := layer.input_value(1)).get_node().get_type_name() == "Constant"
        and len(weights.shape) == 2
        and weights.shape[1] % GROUP == 0
        and not _sees_one_row(layer)
    ]
    return layers[int(EXACT_SHARE * len(layers)) :] if len(layers) >= FEWEST_LAYERS else []


def in_eight_bits(model: Any) -> Any:
    """Changes the model, into the form of compressed weights that OpenVINO recognises."""
    ops = openvino.opset13
    for layer in dense_layers(model):
        shape = list(layer.input_value(1).shape)
        weights = layer.input_value(1).get_node().data.reshape(shape[0], -1, GROUP)
        low, high = weights.min(2, keepdims=True).clip(max=0), weights.max(2, keepdims=True).clip(min=0)
        step = ((high - low) / 255).clip(min=np.finfo(np.float32).tiny)
        zero = (-low / step).round()
        codes = ((weights / step).round() + zero).clip(0, 255)
        codes, zero = (ops.convert(ops.constant(each.astype(np.uint8)), "f32") for each in (codes, zero))
        restored = ops.multiply(ops.subtract(codes, zero), ops.constant(step))
        layer.input(1).replace_source_output(ops.reshape(restored, shape, special_zero=False).output(0))
    return model
