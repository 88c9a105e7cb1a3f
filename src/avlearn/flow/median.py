"""The median of 5×5 values as a network of minima and maxima, for numba and for Triton alike."""

from typing import Any

from numba import extending

inlined = extending.register_jitable(forceinline=True)


@inlined
def lower(a: Any, b: Any) -> Any:
    return a if a < b else b


@inlined
def higher(a: Any, b: Any) -> Any:
    return a if a > b else b


@inlined
def order(a: Any, b: Any) -> tuple[Any, Any]:
    return lower(a, b), higher(a, b)


@inlined
def sort5(a: Any, b: Any, c: Any, d: Any, e: Any) -> tuple[Any, Any, Any, Any, Any]:
    a, b = order(a, b)
    d, e = order(d, e)
    c, e = order(c, e)
    c, d = order(c, d)
    a, d = order(a, d)
    a, c = order(a, c)
    b, e = order(b, e)
    b, d = order(b, d)
    b, c = order(b, c)
    return a, b, c, d, e


@inlined
def median_of_columns(first: Any, second: Any, third: Any, fourth: Any, fifth: Any) -> Any:
    """Each argument holds one rank of five sorted columns. Neighbouring windows share that sorting.

    With the rows sorted too, the median is that of three values from the middle anti-diagonals.
    """
    a, b, c, d, e = sort5(*first), sort5(*second), sort5(*third), sort5(*fourth), sort5(*fifth)
    low, high = order(higher(higher(a[3], b[2]), higher(c[1], d[0])), lower(lower(b[4], c[3]), lower(d[2], e[1])))
    return higher(low, lower(high, sort5(a[4], b[3], c[2], d[1], e[0])[2]))
