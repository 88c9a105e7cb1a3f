"""Fitting audio words and Gaussians to a bounded sample of the training clips' MFCC frames."""

import logging
import warnings

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from avlearn.config.detection import Detection
from avlearn.detection.cues import Cue
from avlearn.detection.encodings import Arrays
from avlearn.store.view import FeatureView

log = logging.getLogger(__name__)

# A Gaussian has twice a word's parameters, and a Fisher vector is twice as long again.
FRAMES_EACH = {"boaw": 40, "fv": 400}
ITERATIONS = 25


def learn_vocabulary(view: FeatureView, cue: Cue, settings: Detection, seed: int) -> Arrays:
    frames = sample_frames(view, cue.backbone, settings.vocabulary_frames, np.random.default_rng(seed))
    return fit_vocabulary(frames, cue, settings.words if cue.vocabulary == "boaw" else settings.gaussians, seed)


def sample_frames(view: FeatureView, name: str, most: int, random: np.random.Generator) -> np.ndarray:
    rows = np.flatnonzero((view.splits == "train") & view.column("has_sound"))
    counts = view.column(f"{name}_steps")[rows]
    taken = random.multivariate_hypergeometric(counts, min(most, counts.sum()))
    parts = [
        random.choice(frames, n, replace=False) for frames, n in zip(view.timelines(name, rows), taken, strict=True)
    ]
    return np.concatenate(parts, dtype=np.float64) if parts else np.empty((0, 0))


def fit_vocabulary(frames: np.ndarray, cue: Cue, size: int, seed: int) -> Arrays:
    """Empty if there are no frames."""
    if not len(frames):
        return {}
    if (most := max(2, len(frames) // FRAMES_EACH[cue.vocabulary])) < size:
        log.warning("%s: %d sound frames support a vocabulary of %d, not %d", cue.name, len(frames), most, size)
        size = most
    mean, scale = frames.mean(0), np.maximum(frames.std(0), 1e-6)
    frames = frames - mean
    frames /= scale
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if cue.vocabulary == "boaw":
            # k-means++ would take longer to place 4,096 words than the iterations take to move them.
            clusters = KMeans(size, init="random", n_init=1, max_iter=ITERATIONS, random_state=seed)
            fitted = {"words": clusters.fit(frames.astype(np.float32)).cluster_centers_}
        else:
            # The floor keeps a Gaussian from collapsing onto digital silence.
            mixture = GaussianMixture(
                size,
                covariance_type="diag",
                reg_covar=1e-2,
                max_iter=ITERATIONS,
                init_params="k-means++",
                random_state=seed,
            ).fit(frames[:: -(-len(frames) // (size * FRAMES_EACH["fv"]))])
            fitted = {"weights": mixture.weights_, "means": mixture.means_.T, "variances": mixture.covariances_.T}
    return {
        key: np.ascontiguousarray(value, np.float32) for key, value in (fitted | {"mean": mean, "scale": scale}).items()
    }
