"""Which vectors lie near each other, in time that grows as n log n."""

from collections.abc import Iterator

import numpy as np

LEAF, TREES, NEAREST = 1024, 4, 3
BLOCK = 1 << 16


def _leaves(vectors: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Halve the rows again and again, each time across a direction in which they vary."""
    unsplit = [np.arange(len(vectors))]
    while unsplit:
        rows = unsplit.pop()
        if len(rows) <= LEAF:
            yield rows
            continue
        sample = vectors[random.choice(rows, 256)].astype(np.float32)
        direction = random.standard_normal(len(sample), np.float32) @ (sample - sample.mean(0))
        places = np.concatenate([vectors[part] @ direction for part in np.split(rows, range(BLOCK, len(rows), BLOCK))])
        unsplit += np.array_split(rows[places.argpartition(len(rows) // 2)], 2)


def near_pairs(vectors: np.ndarray, teams: list[np.ndarray], least: float) -> Iterator[tuple[np.ndarray, ...]]:
    """Blocks of rows, their near rows, and the cosines of the two, which are at least `least`.

    Each array in `teams` gives every row a number. For each array, a row gets its few nearest rows among those
    whose number differs from its own.
    """
    random = np.random.default_rng(0)
    for _ in range(TREES if len(vectors) > LEAF else 1):
        for rows in _leaves(vectors, random):
            leaf = vectors[rows].astype(np.float32)
            leaf /= np.linalg.norm(leaf, axis=1, keepdims=True) + 1e-6
            cosines = leaf @ leaf.T
            for team in teams:
                others = cosines * (team[rows, None] != team[rows])
                asking = np.arange(len(rows))
                for _ in range(NEAREST if len(rows) else 0):
                    nearest = others.argmax(1)
                    is_near = (found := others[np.arange(len(asking)), nearest]) >= least
                    asking, nearest, others = asking[is_near], nearest[is_near], others[is_near]
                    yield rows[asking], rows[nearest], found[is_near]
                    others *= teams[0][rows] != teams[0][rows[nearest], None]  # so the next is from another clip
