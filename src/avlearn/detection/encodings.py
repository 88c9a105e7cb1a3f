"""Bags of audio words and Fisher vectors of a clip's 2 s segments, at a 1 s shift.

Both are sums over frames, so each second is summed once and serves the two segments that hold it.
"""

import numpy as np

from avlearn.media.grid import MFCC_RATE

Arrays = dict[str, np.ndarray]
# Posteriors below e^-40 of a frame's largest would be denormal floats, which are a hundred times slower.
LEAST_LOG_POSTERIOR = -40.0


def segment_count(seconds: int) -> int:
    return max(1, seconds - 1)


def whole_seconds(frames: int) -> int:
    """A last part under half a second is left out, unless it is all there is."""
    return max(1, (frames + MFCC_RATE // 2) // MFCC_RATE)


def paired(by_second: np.ndarray) -> np.ndarray:
    return by_second[:-1] + by_second[1:] if len(by_second) > 1 else by_second


def unit_length(rows: np.ndarray) -> np.ndarray:
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-12)[:, None]
    return rows


def _standardized(frames: np.ndarray, vocabulary: Arrays) -> np.ndarray:
    kept: np.ndarray = frames[: whole_seconds(len(frames)) * MFCC_RATE].astype(np.float32)
    return (kept - vocabulary["mean"]) / vocabulary["scale"]


def bag_of_words(frames: np.ndarray, vocabulary: Arrays) -> np.ndarray:
    """[frames, 39] to [segments, words]: the histogram of the words' counts, scaled to unit length."""
    return unit_length(_word_counts(frames, vocabulary).astype(np.float32))


def rooted_bag_of_words(frames: np.ndarray, vocabulary: Arrays) -> np.ndarray:
    """The same with square roots, which keep one lasting sound from outweighing all the others."""
    return unit_length(np.sqrt(_word_counts(frames, vocabulary), dtype=np.float32))


def _word_counts(frames: np.ndarray, vocabulary: Arrays) -> np.ndarray:
    words, seconds = vocabulary["words"], whole_seconds(len(frames))
    closeness = _standardized(frames, vocabulary) @ words.T
    closeness -= np.einsum("ij,ij->i", words, words) / 2
    cells = np.arange(len(closeness)) // MFCC_RATE * len(words) + closeness.argmax(1)
    return paired(np.bincount(cells, minlength=seconds * len(words)).reshape(seconds, -1))


def fisher_vectors(frames: np.ndarray, vocabulary: Arrays) -> np.ndarray:
    """[frames, 39] to [segments, 2 × 39 × Gaussians]: the gradients by the means, then by the deviations.

    They are Eq. 17 and 18 of Sánchez et al. 2013, with signed square roots and unit length.
    """
    weights, means, variances = vocabulary["weights"], vocabulary["means"], vocabulary["variances"]  # [39, Gaussians]
    values, width, seconds = _standardized(frames, vocabulary), len(means), whole_seconds(len(frames))
    moments = np.zeros((seconds * MFCC_RATE, 2 * width + 1), np.float32)  # x, x², 1; padding adds nothing
    moments[: len(values)] = np.hstack([values, values**2, np.ones_like(values[:, :1])])

    constants = np.log(weights) - (np.log(variances) + means**2 / variances).sum(0) / 2
    posteriors = moments @ np.vstack([means / variances, -0.5 / variances, constants])
    posteriors -= posteriors.max(1, keepdims=True)
    np.exp(np.maximum(posteriors, LEAST_LOG_POSTERIOR, out=posteriors), out=posteriors)
    moments /= posteriors.sum(1, keepdims=True)
    sums = paired(moments.reshape(seconds, MFCC_RATE, -1).mT @ posteriors.reshape(seconds, MFCC_RATE, -1))

    first, second, count = sums[:, :width], sums[:, width:-1], sums[:, -1:]
    second -= 2 * means * first
    second += count * (means**2 - variances)
    first -= count * means
    first *= 1 / np.sqrt(weights * variances)
    second *= 1 / (np.sqrt(2 * weights) * variances)
    gradients = sums[:, :-1].reshape(len(sums), -1)
    roots = np.abs(gradients)
    return unit_length(np.copysign(np.sqrt(roots, out=roots), gradients, out=roots))
