"""Negative Bootstrap (Li et al. 2013): linear SVMs, each against the negatives that those before it get most wrong."""

import numpy as np
from sklearn.svm import SVC

from avlearn.config.detection import Detection

CANDIDATES_PER_POSITIVE = 10
BLOCK_ROWS = 256


def linear_svm(positives: np.ndarray, negatives: np.ndarray, cost: float) -> np.ndarray:
    """Train an SVM, and return its weights followed by its bias.

    With far more dimensions than examples, it is quickest to train on the Gram matrix.
    """
    examples = np.concatenate([positives, negatives], dtype=np.float32)
    svm = SVC(C=cost, kernel="precomputed").fit(examples @ examples.T, np.arange(len(examples)) < len(positives))
    return np.append(svm.dual_coef_[0].astype(np.float32) @ examples[svm.support_], svm.intercept_).astype(np.float32)


def apply(vectors: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """[examples] for one vector, or [examples, vectors] for several."""
    scores: np.ndarray = examples.astype(np.float32, copy=False) @ vectors[..., :-1].T + vectors[..., -1]
    return scores


def ensemble(
    examples: np.ndarray,
    positives: np.ndarray,
    negatives: np.ndarray,
    settings: Detection,
    cost: float,
    random: np.random.Generator,
) -> np.ndarray:
    """[SVMs, width + 1], trained on those rows of `examples`. Their mean is the compressed ensemble."""
    bags = np.array_split(random.permutation(positives), -(-len(positives) // settings.bag_size))[: settings.bags]
    return np.concatenate(
        [_bootstrap(examples, examples[bag], negatives, settings.rounds, cost, random) for bag in bags]
    )


def _bootstrap(
    examples: np.ndarray, bag: np.ndarray, negatives: np.ndarray, rounds: int, cost: float, random: np.random.Generator
) -> np.ndarray:
    svms: list[np.ndarray] = []
    remaining = negatives
    # With no more negatives than positives, every round would take them all.
    for _ in range(rounds if len(negatives) > len(bag) else 1):
        if len(remaining) < len(bag):
            remaining = negatives
        candidates = random.permutation(remaining)[: CANDIDATES_PER_POSITIVE * len(bag)]
        if svms:
            so_far = np.mean(svms, axis=0)
            blocks = np.split(candidates, range(BLOCK_ROWS, len(candidates), BLOCK_ROWS))
            candidates = candidates[np.argsort(-np.concatenate([apply(so_far, examples[rows]) for rows in blocks]))]
        chosen = candidates[: len(bag)]
        svms.append(linear_svm(bag, examples[chosen], cost))
        remaining = np.setdiff1d(remaining, chosen)
    return np.array(svms)
