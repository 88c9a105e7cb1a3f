"""Units: the sets of clips that are related, directly or through others, and that count as one sample."""

from collections.abc import Iterable, Sequence

import numpy as np


def connected(count: int, pairs: Sequence[tuple[int, int]]) -> list[int]:
    """Equal numbers, from 0, for the items that `pairs` join."""
    if not pairs:
        return list(range(count))
    # Most jobs have nothing to join, and need not wait for SciPy.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs), bool), tuple(np.array(pairs).T)), (count, count))
    return list(connected_components(graph, directed=False)[1].tolist())


def unit_numbers(*columns: Iterable[str]) -> list[int]:
    """Equal numbers for the rows that have the same name in any column. An empty name joins nothing."""
    pairs, count = [], 0
    for column in columns:
        firsts: dict[str, int] = {}
        for count, name in enumerate(column, 1):
            if name and (first := firsts.setdefault(name, count - 1)) != count - 1:
                pairs.append((first, count - 1))
    return connected(count, pairs)
