"""The runs of a dataset's trained cues, and the choice among them."""

from dataclasses import dataclass

import numpy as np

from avlearn.detection.cues import Cue
from avlearn.detection.encodings import Arrays
from avlearn.detection.fusion import Validation, coordinate_ascent, equal_weights, fused, held_out_scores
from avlearn.detection.ranking import ranked
from avlearn.detection.training import tie_order, validation_folds
from avlearn.errors import UserError
from avlearn.store.view import FeatureView


@dataclass(frozen=True)
class FusedRun:
    weights: np.ndarray
    validation_scores: np.ndarray
    validation_ap: float


class System:
    def __init__(self, view: FeatureView, trained: list[tuple[Cue, Arrays]], positive: str, seed: int) -> None:
        self.view, self.positive, self.is_positive = view, positive, view.labels == positive
        self.left_out = [cue.name for cue, arrays in trained if "vector" not in arrays]
        self.cues = [cue for cue, arrays in trained if "vector" in arrays]
        self.arrays = [arrays for _, arrays in trained if "vector" in arrays]
        if not self.cues:
            raise UserError("Only the sound is to be used, but the training clips with sound do not have both labels.")
        rows = np.sort(np.concatenate(validation_folds(view, self.is_positive, seed)))
        raw = np.column_stack([arrays["scores"] for arrays in self.arrays])
        seen = np.ma.masked_invalid(raw[rows])
        self.centres, spreads = seen.mean(0).filled(0), seen.std(0).filled(0)
        self.spreads = np.where(spreads > 1e-9, spreads, 1)
        self.scores = (raw - self.centres) / self.spreads
        self.tie_order = tie_order(view)
        self.validation = Validation(self.scores, self.is_positive, self.tie_order, view.units)[rows]

        self.runs = {
            cue.name: self._fixed(weights) for cue, weights in zip(self.cues, np.eye(len(self.cues)), strict=True)
        }
        if sum(of_mfcc := np.array([cue.has_vocabulary for cue in self.cues])) == 2:
            self.runs["boaw_fv"] = self._learnt(of_mfcc / 2)
        self.runs["fusion_equal"] = self._fixed(equal_weights(self.cues))
        self.runs["fusion_learned"] = self._learnt(equal_weights(self.cues))
        self.chosen = max(reversed(self.runs), key=lambda name: self.runs[name].validation_ap)

    def _fixed(self, weights: np.ndarray) -> FusedRun:
        scores = fused(self.validation.scores, weights)
        return FusedRun(weights, scores, self.validation.precision_of(scores))

    def _learnt(self, start: np.ndarray) -> FusedRun:
        scores = held_out_scores(self.validation, start)
        return FusedRun(coordinate_ascent(self.validation, start), scores, self.validation.precision_of(scores))

    def test_ranking(self, run: str) -> tuple[np.ndarray, np.ndarray]:
        """The test clips' rows, best first, and their scores."""
        rows = np.flatnonzero(self.view.splits == "test")
        scores = fused(self.scores[rows], self.runs[run].weights)
        order = ranked(scores, self.tie_order[rows])
        return rows[order], scores[order]
