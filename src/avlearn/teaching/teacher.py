"""Giving a model one lesson."""

import logging
import statistics
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from avlearn.config.features import COMMANDS_PRESET
from avlearn.config.methods import MethodSettings, divides_memory
from avlearn.config.schema import Compute
from avlearn.datasets.listing import check_spellings
from avlearn.datasets.protocol import memory_size
from avlearn.datasets.splits import clip_units
from avlearn.devices import choose_devices
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction
from avlearn.extraction.windows import USUAL_SECONDS
from avlearn.extractors.backbone import Backbone
from avlearn.footage.probe import sketches_of
from avlearn.media.grid import Record
from avlearn.methods.calibration import Calibration
from avlearn.methods.learner import Tensors
from avlearn.methods.registry import create_learner
from avlearn.models.clips import Clips, FeatureStream, feature_streams
from avlearn.phrases import counted
from avlearn.teaching.choices import RIDGES, Choices, keeps_no_exemplars
from avlearn.teaching.lesson import Lesson, Material
from avlearn.teaching.model import Description, Model, as_clips
from avlearn.teaching.naming import updated_names
from avlearn.teaching.own_code import method_record
from avlearn.teaching.review import Review, review_of
from avlearn.teaching.taught import BACKGROUND, taught_as, with_clips

log = logging.getLogger(__name__)


def teach(
    old: Model | None,
    material: Material,
    choices: Choices,
    compute: Compute,
    extraction: CachedExtraction,
) -> tuple[Model, str]:
    """The model after the lesson, which is `old` itself if nothing changed, and what to tell the user."""
    before, known, taught = (old.description, old.description.classes, old.taught) if old else (None, [], {})
    data, named, _ = material
    method, settings, backbones = choices.kept_from(old) if old else choices.for_new_model(compute)
    memory = before.memory if before and choices.memory is None else choices.memory
    if memory is not None and not divides_memory(settings):
        raise UserError(f"{method} keeps no exemplars, or a number for each class, so it takes no memory size.")
    if named and not settings.reads_names:
        raise _reads_no_names(method, backbones, is_old=bool(old))

    check_spellings({*known, *named})
    lesson = Lesson(material, extraction, known, taught)
    classes = known + sorted({*lesson.labels, *named} - set(known))
    _check_classes(classes, known, lesson, taught, settings, data)
    earlier = before.descriptions if before else {}
    described = earlier | {label: texts for label, texts in named.items() if texts}
    changed = [label for label in classes if label not in known or described.get(label) != earlier.get(label)]
    # A removed class that is taught again is predicted again.
    hidden = [label for label in (before.hidden if before else []) if label not in {*lesson.labels, *named}]
    hidden += [BACKGROUND] * (BACKGROUND in lesson.labels)
    names = old.learner.names if old else {}
    if settings.reads_names:
        names = updated_names(names, known, backbones, classes, changed, described, compute.weights_folder)

    precisions = before.precisions if before else {}
    records = lesson.read(backbones, precisions, compute.device)
    if old and not (records or changed):
        kept = old.description.model_copy(update={"memory": memory, "hidden": sorted(hidden)})
        if len(hidden) < len(old.description.hidden):
            return replace(old, description=kept), "Nothing is new, but the removed classes here are predicted again."
        model = old if memory == old.description.memory else replace(old, description=kept)
        what = f"has been taught all {lesson.repeated:,} clips" if lesson.repeated else "knows these classes"
        return model, f"Nothing is new: the model {what}."

    # A model that has only names has learnt nothing that a new learner lacks, and knows no streams but theirs.
    with_clips_before = old if old and old.has_clips else None
    if with_clips_before:
        learner, calibration = with_clips_before.learner, with_clips_before.calibration
    else:
        streams, seed = _streams(backbones, records, names), old.learner.seed if old else choices.seed or 0
        learner = create_learner(method, settings.model_dump(), streams, seed, choose_devices(compute.device)[0])
        calibration = Calibration()
    learner.names, numbers = names, {label: number for number, label in reversed(list(enumerate(classes)))}
    has_heard = _has_heard(before, backbones, records, settings)
    keys, units = [taught_as(clip.id) for clip in lesson.clips], clip_units(lesson.clips)
    if records:
        clips, capacity = (
            as_clips(records, backbones, [numbers[c.label] for c in lesson.clips], units),
            memory_size(memory, len(classes)),
        )
        unshown = [number for number, label in enumerate(classes) if label in hidden]
        held_out = calibration.teach(learner, clips, len(classes), capacity, keys, unshown)
    else:
        learner.learn(Clips.none(), len(classes), 0)

    of_classes = [record for record, clip in zip(records, lesson.clips, strict=True) if clip.label != BACKGROUND]
    description = Description(
        **(before.model_dump(include={"method", "code"}) if before else method_record(method)),
        **_lengths(before if taught.keys() - {BACKGROUND} or not settings.reads_names else None, of_classes),
        classes=classes,
        descriptions=described,
        hidden=sorted(hidden),
        backbones=backbones,
        precisions={b.id: sorted({*precisions.get(b.id, []), *extraction.precisions[b.id]}) for b in backbones},
        memory=memory,
        has_heard=has_heard,
        lessons=1 + (before.lessons if before else 0),
    )
    sketches = (old.sketches if old else {}) | (sketches_of(extraction.probes, keys) if data else {})
    taught = with_clips(taught, ((clip.label, clip.id) for clip in lesson.clips))
    model = Model(description, learner, calibration, taught, sketches)
    model.review = _review(model, lesson, units, *held_out) if records else None
    summary = _summary(model, lesson, len(set(model.classes) - set(known)), len(changed))
    return model, "\n".join([summary, *(model.review.lines() if model.review else [])])


def _review(model: Model, lesson: Lesson, units: list[int], rows: list[int], scores: Tensor) -> Review | None:
    places = {label: place for place, label in enumerate(model.classes)}
    probabilities = model.shown(model.calibration.logits(scores, model.learner)).numpy()
    kept = [k for k, row in enumerate(rows) if lesson.clips[row].label in places]
    clips, own_units = [lesson.clips[rows[k]] for k in kept], np.array([units[rows[k]] for k in kept])
    labels = np.array([places[clip.label] for clip in clips])
    return review_of(model.classes, [clip.name for clip in clips], labels, probabilities[kept], own_units)


def _reads_no_names(method: str, backbones: list[Backbone], is_old: bool) -> UserError:
    if method not in RIDGES:
        cause = f"only `ridge` reads them, and this model's method is {method}"
    elif any(backbone.has_text_side for backbone in backbones):
        cause = "this model was made to learn from clips alone"
    else:
        cause = f"none of this model's backbones has a text side, as SigLIP in the preset `{COMMANDS_PRESET}` has"
    cure = (
        "Teach it from clips, or learn a new model without --from" if is_old else "Leave the options at their defaults"
    )
    return UserError(f"Classes cannot be taught by name here: {cause}. {cure}.")


def _check_classes(
    classes: list[str],
    known: list[str],
    lesson: Lesson,
    taught: dict[str, Any],
    settings: MethodSettings,
    data: Path | None,
) -> None:
    if len(classes) < 2:
        if data is None:
            raise UserError("A new model needs two classes to choose between. Give another name.")
        raise UserError(f"{data} holds one class, and a new model needs two. Give the folder above the class folders.")
    again = sorted({clip.label for clip in lesson.clips} & set(known))
    if again and keeps_no_exemplars(settings):
        raise UserError(f"This model keeps no exemplars, so more clips of '{again[0]}' would erase its other classes.")
    if set(again) - taught.keys() and not settings.reads_names:
        log.info("This model has no list of the clips that it first learnt, so all of these count as new.")


def _streams(backbones: list[Backbone], records: list[Record], names: Tensors) -> list[FeatureStream]:
    if records:
        widths = {b.name: records[0][b.id].shape[1] for b in backbones}
    else:
        with_text = (b.name for b in backbones if b.has_text_side)
        widths = {name: len(names[f"{name}.projection"]) or names[f"{name}.names"].shape[1] for name in with_text}
    return feature_streams({b.name: b.summary(widths[b.name]) for b in backbones if b.name in widths}, any_sound=True)


def _has_heard(
    before: Description | None, backbones: list[Backbone], records: list[Record], settings: MethodSettings
) -> bool:
    """Whether the model knows anything of sound, from clips or from names. The user is told if it does not."""
    has_sound, modalities = any(record["has_sound"] for record in records), {b.modality for b in backbones}
    if records and not has_sound and modalities == {"sound"}:
        raise UserError("Only the sound is to be used, but none of the videos has any.")
    by_name = settings.reads_names and any(b.has_text_side and b.modality == "sound" for b in backbones)
    has_heard = has_sound or by_name or bool(before and before.has_heard)
    if records and not has_heard and "sound" in modalities:
        log.info("No video has sound, so the model uses the picture alone until it is taught some that do.")
    if before and has_sound and "sound" not in modalities:
        log.info("This model was made without a backbone for sound, so it learns from the picture alone.")
    return has_heard


def _lengths(before: Description | None, records: list[Record]) -> dict[str, Any]:
    """Those that decide a long video's windows. `before` is None for a model that had no clips."""
    seconds = [record["seconds"] for record in records]
    if before:
        return {"typical_seconds": before.typical_seconds, "longest_seconds": max([*seconds, before.longest_seconds])}
    seconds = seconds or [USUAL_SECONDS]
    return {"typical_seconds": statistics.median(seconds), "longest_seconds": max(seconds)}


def _summary(model: Model, lesson: Lesson, new: int, changed: int) -> str:
    background = sum(clip.label == BACKGROUND for clip in lesson.clips)
    passed = f", and passed over {lesson.repeated:,} that it had been taught" if lesson.repeated else ""
    learnt = counted(len(lesson.clips), "clip") if lesson.clips or passed else counted(changed, "name")
    learnt += f", {background:,} of them background" * bool(background)
    summary = f"Learnt {learnt}{passed}. The model knows {counted(len(model.classes), 'class')}, {new} of them new."
    only_named = len(set(model.classes) - model.taught.keys()) if model.learner.settings.reads_names else 0
    return summary + f" It has no clips of {only_named}." * (0 < only_named < len(model.classes))
