"""Platt's scaling, which turns a run's scores into probabilities."""

import numpy as np
from sklearn.linear_model import LogisticRegression

LEAST_SLOPE = 1e-3  # a run below chance must not have its ranking reversed


def platt_scaling(scores: np.ndarray, is_positive: np.ndarray) -> tuple[float, float]:
    """The slope and the offset that give a score's log-odds."""
    # The regression is penalised, so scores of a small spread would get too flat a slope.
    spread = float(scores.std()) or 1.0
    fitted = LogisticRegression().fit(scores[:, None] / spread, is_positive)
    return max(fitted.coef_.item(), LEAST_SLOPE) / spread, fitted.intercept_.item()
