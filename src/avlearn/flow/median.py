"""The median of 5×5 values as a network of minima and maxima, for tensors and for numba's scalars alike."""

from typing import Any

import torch
from numba import extending


def lower(a: Any, b: Any) -> Any:
    return torch.minimum(a, b)


def higher(a: Any, b: Any) -> Any:
    return torch.maximum(a, b)


extending.overload(lower)(lambda a, b: lambda a, b: a if a < b else b)
extending.overload(higher)(lambda a, b: lambda a, b: a if a > b else b)
inlined = extending.register_jitable(forceinline=True)


@inlined
def _order(a: Any, b: Any) -> tuple[Any, Any]:
    return lower(a, b), higher(a, b)


@inlined
def sort5(a: Any, b: Any, c: Any, d: Any, e: Any) -> tuple[Any, Any, Any, Any, Any]:
    a, b = _order(a, b)
    d, e = _order(d, e)
    c, e = _order(c, e)
    c, d = _order(c, d)
    a, d = _order(a, d)
    a, c = _order(a, c)
    b, e = _order(b, e)
    b, d = _order(b, d)
    b, c = _order(b, c)
    return a, b, c, d, e


@inlined
def median_of_columns(first: Any, second: Any, third: Any, fourth: Any, fifth: Any) -> Any:
    """Each argument holds one rank of five sorted columns. Neighbouring windows share that sorting.

    With the rows sorted too, the median is that of three values from the middle anti-diagonals.
    """
    a, b, c, d, e = sort5(*first), sort5(*second), sort5(*third), sort5(*fourth), sort5(*fifth)
    low, high = _order(higher(higher(a[3], b[2]), higher(c[1], d[0])), lower(lower(b[4], c[3]), lower(d[2], e[1])))
    return higher(low, lower(high, sort5(a[4], b[3], c[2], d[1], e[0])[2]))
