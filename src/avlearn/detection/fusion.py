"""Late fusion: a run is a weighted mean of cues' scores."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold

from avlearn.detection.cues import Cue
from avlearn.detection.ranking import average_precision, ranked

# The values that are tried for one cue's weight. The other cues share the rest in their present proportions.
TRIED_WEIGHTS = np.linspace(0, 1, 11)
SWEEPS, FOLDS = 10, 5


def fused(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """[clips, cues] to [clips], over the cues that each clip has. With none it gets 0, the average score."""
    present = ~np.isnan(scores) @ weights
    result: np.ndarray = np.nan_to_num(scores) @ weights / np.where(present > 0, present, 1)
    return result


def equal_weights(cues: list[Cue]) -> np.ndarray:
    """Equal for each modality, and for the cues within one."""
    modalities = [cue.modality for cue in cues]
    return np.array([1 / modalities.count(modality) / len(set(modalities)) for modality in modalities])


@dataclass(frozen=True)
class Validation:
    scores: np.ndarray  # [clips, cues], centred
    is_positive: np.ndarray
    tie_order: np.ndarray
    units: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "Validation":
        return Validation(self.scores[rows], self.is_positive[rows], self.tie_order[rows], self.units[rows])

    def precision_of(self, scores: np.ndarray) -> float:
        return average_precision(self.is_positive[ranked(scores, self.tie_order)])


def coordinate_ascent(clips: Validation, start: np.ndarray) -> np.ndarray:
    """Weights that sum to 1, changed one at a time while that raises the average precision.

    A cue that starts with a weight of 0 keeps it.
    """
    weights, best = start, clips.precision_of(fused(clips.scores, start))
    for _ in range(SWEEPS):
        before = best
        for cue in np.flatnonzero(start):
            own = np.arange(len(weights)) == cue
            others = np.where(own, 0, weights if weights[~own].any() else start)
            for share in TRIED_WEIGHTS if others.any() else []:
                tried = share * own + (1 - share) * others / others.sum()
                if (precision := clips.precision_of(fused(clips.scores, tried))) > best:
                    weights, best = tried, precision
        if not best > before:
            break
    return weights


def held_out_scores(clips: Validation, start: np.ndarray) -> np.ndarray:
    """Each clip's score under weights learnt without it. Learnt weights always win on the clips they were fitted to."""
    scores, folds = fused(clips.scores, start), min(FOLDS, len(set(clips.units)))
    for fitted, held in GroupKFold(folds).split(scores, groups=clips.units) if folds > 1 else []:
        scores[held] = fused(clips.scores[held], coordinate_ascent(clips[fitted], start))
    return scores
