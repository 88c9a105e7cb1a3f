"""Nested cross-validation of detectors: each clip is scored once, by one that was made and chosen without it."""

import copy
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC

from avlearn.detection.calibration import platt_scaling
from avlearn.detection.ranking import average_precision, ranked
from avlearn.detection.system import System
from avlearn.detection.training import tie_order, train_cue, validation_folds
from avlearn.detection.vocabulary import learn_vocabulary

SCALINGS = {"unit length": Normalizer, "standardised": StandardScaler}
PLAIN_COSTS = (0.001, 0.01, 0.1, 1, 10)


class Candidate(NamedTuple):
    """A detector that was made from one outer fold's training clips."""

    name: str
    validation_ap: float
    log_odds: np.ndarray  # of the fold's test clips, in the order of their rows


def candidate(name, validation_ap, validation_scores, is_positive, test_scores):
    """Scores are calibrated on the validation clips, as a saved detector's are, so that folds can be pooled."""
    slope, offset = platt_scaling(validation_scores, is_positive)
    return Candidate(name, validation_ap, slope * test_scores + offset)


def best(candidates):
    return max(candidates, key=lambda each: each.validation_ap)


def outer_folds(view, positive, count, seed):
    """Each fold's test rows. Clips that share a source or footage stay together."""
    folds = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    return [rows for _, rows in folds.split(view.labels, view.labels == positive, view.units)]


def tested_on(view, rows):
    """The store with these rows as its test clips, and all the others as its training clips."""
    view = copy.copy(view)
    view.splits = np.where(np.isin(np.arange(len(view.labels)), rows), "test", "train")
    return view


def trained_system(view, cues, positive, settings, seed, vocabularies, trained):
    """What the workflow's `vocabulary`, `cue` and `detection` rules compute. The last two keep it for later calls."""
    for cue in (cue for cue in cues if cue.name not in trained):
        if cue.vocabulary and cue.vocabulary not in vocabularies:
            vocabularies[cue.vocabulary] = learn_vocabulary(view, cue, settings, seed)
        trained[cue.name] = train_cue(view, cue, vocabularies.get(cue.vocabulary, {}), positive, settings, seed)
    return System(view, [(cue, trained[cue.name]) for cue in cues], positive, seed)


def runs_of(system):
    found = {}
    for name, run in system.runs.items():
        rows, scores = system.test_ranking(name)
        truth = system.validation.is_positive
        found[name] = candidate(name, run.validation_ap, run.validation_scores, truth, scores[rows.argsort()])
    return found


def plain_svms(view, name, features, positive, seed):
    """scikit-learn's linear SVM on a vector for each clip, at each scaling and C, on the same inner folds."""
    truth, training = view.labels == positive, np.flatnonzero(view.splits == "train")
    folds = validation_folds(view, truth, seed)
    for scaling, scaler in SCALINGS.items():
        for cost in PLAIN_COSTS:
            svm, scores = make_pipeline(scaler(), LinearSVC(C=cost, max_iter=20_000, random_state=seed)), 0.0 * truth
            for held in [*folds, np.flatnonzero(view.splits == "test")]:
                kept = np.setdiff1d(training, held)
                scores[held] = svm.fit(features[kept], truth[kept]).decision_function(features[held])
            precision = average_precision(truth[training][ranked(scores[training], tie_order(view)[training])])
            title = f"{name}, {scaling}, C = {cost}"
            yield candidate(title, precision, scores[training], truth[training], scores[view.splits == "test"])


def pooled_ranking(view, folds, candidates):
    """Every row, best first, by the candidate of the fold that tested it."""
    log_odds = np.full(len(view.labels), np.nan)
    for rows, own in zip(folds, candidates, strict=True):
        log_odds[rows] = own.log_odds
    return ranked(log_odds, tie_order(view))
