"""One or two models' answers on labelled clips, and the figures that follow from them."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from avlearn.datasets.clip import Clip
from avlearn.datasets.index import Index
from avlearn.datasets.listing import check_spellings, files_at
from avlearn.datasets.splits import clip_units
from avlearn.detection import ranking
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction, Hashed
from avlearn.footage.probe import Fingerprints
from avlearn.footage.sketches import margins
from avlearn.media.grid import Source
from avlearn.progress import progress
from avlearn.report import classification
from avlearn.report.classification import Figures, percentage
from avlearn.report.intervals import interval, paired_difference
from avlearn.teaching.loading import Predictor, threshold_of
from avlearn.teaching.model import Model, as_clips
from avlearn.teaching.prediction import by_video
from avlearn.teaching.taught import by_file, taught_as

log = logging.getLogger(__name__)

CLIPS_AT_ONCE, MISTAKES = 64, 12


class Answer(NamedTuple):
    probabilities: np.ndarray
    known: float | None  # from a detector, the probability of its label


def _classes(model: Predictor) -> list[str]:
    return model.classes if isinstance(model, Model) else [model.description.positive, model.description.negative]


def _numbers(model: Predictor, clips: list[Clip]) -> np.ndarray:
    """Each clip's place in the model's classes, or −1. To a detector, every other label is its negative one."""
    places = {label: place for place, label in enumerate(_classes(model))}
    return np.array([places.get(clip.label, -1 if isinstance(model, Model) else 1) for clip in clips], int)


def score_clips(
    models: list[Predictor], data: Path, threshold: float | None, extraction: CachedExtraction
) -> tuple[Figures, dict[str, Source]]:
    """The first model's figures, and where its worst mistakes are."""
    classes = _classes(model := models[0])
    index = extraction.index(files_at(data), classes)
    check_spellings({*classes, *(clip.label for clip in index.clips)})
    split = next((name for name in ("test", "val") if any(clip.split == name for clip in index.clips)), "train")
    notes = [f"The data is split, so only its {'test' if split == 'test' else 'validation'} clips are used."] * (
        split != "train"
    )
    notes += dict.fromkeys(note for each in models for note in _unlisted(each, split))
    units = dict(zip(index.clips, clip_units(index.clips), strict=True))
    clips = [clip for clip in index.clips if clip.split == split]
    causes = _seen_before(models, clips, extraction)
    for entry in (entry for entry in index.left_out if entry.split in ("", split)):
        log.warning("Skipping %s: %s.", entry.name, entry.reason)
    left_out = Counter(causes.values()) + Counter(
        "copies" if entry.cause in ("duplicate", "leak") else "unreadable"
        for entry in index.left_out
        if entry.split in ("", split)
    )
    clips = [clip for clip in clips if clip not in causes]
    answers = [dict(_answers(each, index, clips, threshold, extraction)) for each in models]
    readable = [clip for clip in clips if all(clip in own for own in answers)]
    left_out["unreadable"] += len(clips) - len(readable)
    counts = {cause: left_out[cause] for cause in ("taught", "copies", "unreadable")}

    is_own = _numbers(model, readable) >= 0
    if not (own := [clip for clip, known in zip(readable, is_own, strict=True) if known]):
        raise UserError(
            f"{data} has no clip to measure the model on. {counts['taught']} were taught to it, {counts['copies']} are "
            f"copies, {counts['unreadable']} cannot be read, and {len(readable)} have labels that it does not know."
        )
    labels, probabilities = _numbers(model, own), np.stack([answers[0][clip].probabilities for clip in own])
    estimate = classification.accuracy_of(labels, probabilities)
    mistakes = classification.worst_mistakes(classes, [clip.name for clip in own], labels, probabilities)[:MISTAKES]
    figures = {
        "clips": len(own),
        "left_out": counts,
        "other_labels": dict(Counter(clip.label for clip, known in zip(readable, is_own, strict=True) if not known)),
        "accuracy": estimate.value,
        "accuracy_interval": interval([estimate], np.array([units[clip] for clip in own])),
        "classes": classification.class_figures(classes, labels, probabilities),
        "confusions": classification.confusions(classes, labels, probabilities),
        "calibration": classification.calibration(labels, probabilities),
        "mistakes": mistakes,
        "notes": notes,
    }
    known = [answers[0][clip].known for clip in readable]
    if not isinstance(model, Model):
        order = ranking.ranked(np.array(known), np.arange(len(known)))
        figures["average_precision"] = ranking.average_precision(labels[order] == 0)
    elif None not in known:
        figures["unknown"] = _unknown(np.array(known), is_own, threshold_of(model, threshold))
    if len(models) > 1:
        figures["difference"] = _difference(models, answers, own, units)
    sources = {clip.name: index.source(clip) for clip in own}
    return figures, {each["clip"]: sources[each["clip"]] for each in mistakes}


def _unlisted(model: Predictor, split: str) -> list[str]:
    if split != "train" or (isinstance(model, Model) and (model.taught or not model.has_clips)):
        return []
    return ["A detector, or a model from avlearn 0.2.0, has no list of its training clips. Keep those out of the data."]


def _seen_before(models: list[Predictor], clips: list[Clip], extraction: CachedExtraction) -> dict[Clip, str]:
    causes = {}
    for model in (model for model in models if isinstance(model, Model)):
        taught = by_file(model.taught)
        for clip in clips:
            if any(each.overlap(clip.start, clip.end) > 0.01 for each in taught.get(clip.content, [])):
                causes[clip] = "taught"
        others = [clip for clip in clips if clip not in causes and model.sketches]
        prints = Fingerprints(extraction.probes, [taught_as(clip.id) for clip in others])
        found = margins(prints, np.stack(list(model.sketches.values()))) if others else []
        causes |= {clip: "copies" for clip, margin in zip(others, found, strict=True) if margin > 0}
    return causes


def _answers(
    model: Predictor, index: Index, clips: list[Clip], threshold: float | None, extraction: CachedExtraction
) -> Iterator[tuple[Clip, Answer]]:
    """For the clips that can be read. Each is taken whole, as in the workflow."""
    if isinstance(model, Model):
        hashed = [Hashed(index.source(clip), clip.content, index.stamps[clip.path]) for clip in clips]
        backbones = model.description.backbones_in_use
        records = progress(
            extraction.features(hashed, backbones, model.description.precisions), "extracting", "clip", len(clips)
        )
        for block in batched(zip(clips, records, strict=True), CLIPS_AT_ONCE):
            if read := {clip: record for clip, record in block if _is_read(clip, record.get("error"))}:
                probabilities, known = model.answers(
                    as_clips(list(read.values()), backbones, [0] * len(read), [0] * len(read))
                )
                for k, clip in enumerate(read):
                    yield clip, Answer(probabilities[k].numpy(), None if known is None else known[k].item())
    else:
        found = by_video(model, extraction, list(map(index.source, clips)), 0, threshold)
        # Odds are divided by those of the threshold, so that the likelier class is the detector's answer.
        least = threshold_of(model, threshold)
        for clip, (answer,) in zip(clips, progress(found, "extracting", "clip", len(clips)), strict=True):
            if _is_read(clip, answer.error):
                share = answer.scores[model.description.positive]
                weights = np.array([share * (1 - least), (1 - share) * least]) + 1e-12
                yield clip, Answer(weights / weights.sum(), share)
    for error in extraction.disk_errors.values():
        raise error


def _is_read(clip: Clip, error: str | None) -> bool:
    if error:
        log.warning("Skipping %s: %s.", clip.name, error)
    return not error


def _unknown(known: np.ndarray, is_own: np.ndarray, threshold: float) -> dict[str, Any]:
    """How well clips of the model's classes are told from those with other labels."""
    from sklearn.metrics import roc_auc_score

    return {
        "other_clips": int((~is_own).sum()),
        "kept": percentage((known[is_own] >= threshold).sum(), is_own.sum()),
        "rejected": percentage((known[~is_own] < threshold).sum(), (~is_own).sum()),
        "roc_area": np.nan if is_own.all() else float(roc_auc_score(is_own, known)),
    }


def _difference(
    models: list[Predictor], answers: list[dict[Clip, Answer]], clips: list[Clip], units: dict[Clip, int]
) -> Figures:
    """The first model less the second, on the clips of the classes that both know. Each answers from all its own."""
    if not (shared := [clip for clip, number in zip(clips, _numbers(models[1], clips), strict=True) if number >= 0]):
        raise UserError("The two models share no class that has clips here, so they cannot be compared.")
    outcomes = [
        (_numbers(model, shared), np.stack([own[clip].probabilities for clip in shared]))
        for model, own in zip(models, answers, strict=True)
    ]
    first, second = (classification.accuracy_of(*outcome) for outcome in outcomes)
    labels, is_right = np.array([clip.label for clip in shared]), [100 * (p.argmax(1) == y) for y, p in outcomes]
    by_class = [
        {"label": label, "recall": [own[labels == label].mean() for own in is_right]}
        for label in np.unique(labels).tolist()
    ]
    return {
        "clips": len(shared),
        "accuracy": [first.value, second.value],
        **paired_difference([first], [second], np.array([units[clip] for clip in shared])),
        "classes": sorted(by_class, key=lambda each: each["recall"][0] - each["recall"][1]),
    }
