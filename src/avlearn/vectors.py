"""Vectors of unit length, without torch."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Along the last axis. A vector of zeros stays as it is."""
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12))
