"""What a network gives: one tensor, or one for each of the backbones that it serves."""

from collections.abc import Callable

from torch import Tensor

Outputs = Tensor | tuple[Tensor, ...]


def each_of(outputs: Outputs) -> tuple[Tensor, ...]:
    return outputs if isinstance(outputs, tuple) else (outputs,)


def combined(calls: list[Outputs], combine: Callable[[tuple[Tensor, ...]], Tensor]) -> Outputs:
    """Several calls' outputs as those of one call."""
    outputs = tuple(map(combine, zip(*map(each_of, calls), strict=True)))
    return outputs if isinstance(calls[0], tuple) else outputs[0]
