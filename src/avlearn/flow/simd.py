"""Bicubic sampling as vector instructions. numba vectorises loops, but not straight-line code like this."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

FOUR = types.UniTuple(types.float32, 4)


@intrinsic
def weighted_window(typing_context: Any, pixels: Any, corner: Any, stride: Any, across: Any, down: Any) -> Any:
    """The sum of `down[r] * across[c] * pixels[corner + r * stride + 4 * c :][:4]` over a 4×4 window.

    `pixels` is a flat float32 image of four channels. Bounds are not checked.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, start, step, columns, rows = arguments
        data, index = context.make_array(signature.args[0])(context, builder, array).data, ir.IntType(32)

        def pick(vector: Any, lanes: list[int]) -> Any:
            return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(index, len(lanes)), lanes))

        def weighted(vectors: list[Any], weights: Any) -> Any:
            terms = []
            for number, vector in enumerate(vectors):
                weight = builder.insert_element(vector, builder.extract_value(weights, number), index(0))
                terms.append(builder.fmul(vector, pick(weight, [0] * vector.type.count), flags=["fast"]))
            halves = [builder.fadd(*pair, flags=["fast"]) for pair in (terms[:2], terms[2:])]
            return builder.fadd(*halves, flags=["fast"])

        line = ir.VectorType(ir.FloatType(), 16).as_pointer()
        starts = [builder.add(start, builder.mul(step, step.type(row))) for row in range(4)]
        blend = weighted([builder.load(builder.bitcast(builder.gep(data, [at]), line), align=4) for at in starts], rows)
        pixel = weighted([pick(blend, list(range(4 * c, 4 * c + 4))) for c in range(4)], columns)
        return context.make_tuple(builder, FOUR, [builder.extract_element(pixel, index(lane)) for lane in range(4)])

    return FOUR(pixels, types.int64, types.int64, FOUR, FOUR), generate
