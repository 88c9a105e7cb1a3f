"""The runs of a dataset's trained cues, and the choice among them."""

from dataclasses import dataclass, replace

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
    in_paper: bool
    weights: np.ndarray
    spreads: np.ndarray  # what the cues' centred scores are divided by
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
        # Centring changes no ranking of clips that have every cue, and gives a place to those without sound.
        self._scores, self._spreads = raw - self.centres, np.where(spreads > 1e-9, spreads, 1)
        self.tie_order = tie_order(view)
        self.validation = Validation(self._scores, self.is_positive, self.tie_order, view.units)[rows]

        papers = self._runs(True, [cue for cue in self.cues if cue.in_paper], "boaw_fv", "fusion")
        ours = self._runs(False, [cue for cue in self.cues if cue.kind != "counts"], "boaw_sqrt_fv", "extended")
        self.runs = papers | ours
        self.chosen = max(reversed(self.runs), key=lambda name: self.runs[name].validation_ap)

    def _runs(self, in_paper: bool, cues: list[Cue], mfcc_name: str, fusion_name: str) -> dict[str, FusedRun]:
        """The paper's runs or avlearn's. The paper fuses the SVMs' own scores, and avlearn standardises them."""
        spreads = np.ones(len(self.cues)) if in_paper else self._spreads
        clips = replace(self.validation, scores=self.validation.scores / spreads)

        def run(members: list[Cue], is_learnt: bool = False) -> FusedRun:
            weights = np.zeros(len(self.cues))
            weights[[self.cues.index(cue) for cue in members]] = equal_weights(members)
            scores = held_out_scores(clips, weights) if is_learnt else fused(clips.scores, weights)
            weights = coordinate_ascent(clips, weights) if is_learnt else weights
            return FusedRun(in_paper, weights, spreads, scores, clips.precision_of(scores))

        runs = {cue.name: run([cue]) for cue in cues if cue.in_paper == in_paper}
        if len(of_mfcc := [cue for cue in cues if cue.vocabulary]) == 2:
            runs[mfcc_name] = run(of_mfcc, is_learnt=True)
        if cues:
            runs |= {f"{fusion_name}_equal": run(cues), f"{fusion_name}_learned": run(cues, is_learnt=True)}
        return runs

    def test_ranking(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The test clips' rows, best first, and their scores."""
        rows, run = np.flatnonzero(self.view.splits == "test"), self.runs[name]
        scores = fused(self._scores[rows] / run.spreads, run.weights)
        order = ranked(scores, self.tie_order[rows])
        return rows[order], scores[order]
