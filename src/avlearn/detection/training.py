"""Training one cue's detector, and scoring every clip with a detector that has not seen it."""

import logging

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from avlearn.config.detection import Detection
from avlearn.detection.bootstrap import ensemble
from avlearn.detection.cues import Cue
from avlearn.detection.encodings import Arrays
from avlearn.detection.ranking import average_precision, ranked
from avlearn.detection.scoring import clip_score, example_blocks, example_count, pooled
from avlearn.errors import UserError
from avlearn.store.view import FeatureView

log = logging.getLogger(__name__)

FOLDS = 5
POOL_BYTES = 2 << 30


def validation_folds(view: FeatureView, is_positive: np.ndarray, seed: int) -> list[np.ndarray]:
    """The rows that fusion is fitted on: the validation clips, or else folds of the training clips."""
    has_val = (view.splits == "val").any()
    for split in ("train", "test", *(["val"] if has_val else [])):
        if len(set(is_positive[view.splits == split])) < 2:
            raise UserError(f"Detection needs {split} clips both with and without the positive label.")
    if has_val:
        return [np.flatnonzero(view.splits == "val")]
    rows = np.flatnonzero(view.splits == "train")
    units = min(len(set(view.units[rows[is_positive[rows] == side]])) for side in (False, True))
    if units < 2:
        raise UserError("Detection needs validation clips, or two groups of training clips on each side to fold.")
    folds = StratifiedGroupKFold(min(FOLDS, units), shuffle=True, random_state=seed)
    return [np.sort(rows[held]) for _, held in folds.split(rows, is_positive[rows], view.units[rows]) if len(held)]


def tie_order(view: FeatureView) -> np.ndarray:
    """An order for breaking ties. It goes by content digest, since names and row numbers give labels away."""
    return np.unique(view.column("id"), return_inverse=True)[1]


def train_cue(view: FeatureView, cue: Cue, vocabulary: Arrays, positive: str, settings: Detection, seed: int) -> Arrays:
    """The cue's state, its `vector` at the `cost` that is best on validation clips, and the `scores`.

    A score is NaN where the cue has nothing to go on. There is no vector if it cannot be trained.
    """
    is_positive, random = view.labels == positive, np.random.default_rng(seed)
    folds = validation_folds(view, is_positive, seed)
    usable = view.column("has_sound") | (cue.modality == "picture")
    training = np.flatnonzero((view.splits == "train") & usable)
    scores = np.full((len(usable), len(settings.costs)), np.nan)
    if len(set(is_positive[training])) < 2:
        log.warning("%s is left out: the training clips with sound do not have both labels", cue.name)
        return {"scores": scores[:, 0].copy()}

    state = vocabulary if cue.vocabulary else {"centre": _centre(view, cue, training)}
    examples, clip_of = _example_pool(view, cue, state, training, is_positive, random)

    def train(without: np.ndarray) -> np.ndarray | None:
        kept = ~np.isin(clip_of, without)
        sides = [np.flatnonzero(kept & (is_positive[clip_of] == side)) for side in (True, False)]
        if not all(map(len, sides)):
            return None
        return np.array(
            [ensemble(examples, sides[0], sides[1], settings, cost, random).mean(0) for cost in settings.costs]
        )

    final = train(without=training[:0])
    assert final is not None
    for held in [*folds, np.flatnonzero(view.splits == "test")]:
        vectors, rows = train(held) if view.splits[held[0]] == "train" else final, held[usable[held]]
        if vectors is not None and len(rows):
            timelines = view.timelines(cue.backbone, rows)
            scores[rows] = [clip_score(cue, steps, state, vectors, settings.smoothing) for steps in timelines]
    rows = np.concatenate(folds)
    rows, ties = rows[~np.isnan(scores[rows, 0])], tie_order(view)
    precisions = [average_precision(is_positive[rows][ranked(column, ties[rows])]) for column in scores[rows].T]
    best = np.argmax(np.nan_to_num(precisions))
    return state | {"vector": final[best], "cost": np.array([settings.costs[best]]), "scores": scores[:, best].copy()}


def _centre(view: FeatureView, cue: Cue, rows: np.ndarray) -> np.ndarray:
    total = sum(pooled(cue, steps).mean(0, dtype=float) for steps in view.timelines(cue.backbone, rows))
    return np.asarray(total / len(rows), np.float32)


def _example_pool(
    view: FeatureView, cue: Cue, state: Arrays, rows: np.ndarray, is_positive: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The training examples in float16, and each one's clip. Past `POOL_BYTES`, the larger side is sampled."""
    counts = np.array([example_count(cue, steps) for steps in view.column(f"{cue.backbone}_steps")[rows]])
    clip_of = rows.repeat(counts)
    width = next(example_blocks(cue, next(view.timelines(cue.backbone, rows[:1])), state)).shape[1]
    room, kept = POOL_BYTES // (2 * width), np.zeros(len(clip_of), bool)
    smaller, larger = sorted((np.flatnonzero(is_positive[clip_of] == side) for side in (True, False)), key=len)
    kept[random.permutation(smaller)[: room // 2]] = True
    kept[random.permutation(larger)[: room - kept.sum()]] = True

    pool, read, filled = np.empty((kept.sum(), width), np.float16), 0, 0
    for steps in view.timelines(cue.backbone, rows):
        for block in example_blocks(cue, steps, state):
            chosen = block[kept[read : read + len(block)]]
            pool[filled : filled + len(chosen)] = chosen
            read, filled = read + len(block), filled + len(chosen)
    return pool, clip_of[kept]
