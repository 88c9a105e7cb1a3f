"""Giving a model one lesson."""

import logging
import statistics
from dataclasses import replace
from typing import Any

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
from avlearn.teaching.choices import Choices
from avlearn.teaching.lesson import Lesson, Material
from avlearn.teaching.lesson_report import lesson_review, lesson_summary
from avlearn.teaching.model import Description, Model, as_clips
from avlearn.teaching.naming import updated_names
from avlearn.teaching.own_code import method_record
from avlearn.teaching.syllabus import reads_no_names, syllabus_of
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
    method, settings, backbones = choices.kept_from(old) if old else choices.for_new_model(compute)
    memory = before.memory if before and choices.memory is None else choices.memory
    if memory is not None and not divides_memory(settings):
        raise UserError(f"{method} keeps no exemplars, or a number for each class, so it takes no memory size.")
    if material.named and not settings.reads_names:
        raise reads_no_names(method, backbones, is_old=bool(old))

    check_spellings({*known, *material.named})
    lesson = Lesson(material, extraction, known, taught)
    classes, described, changed, hidden = syllabus_of(old, material, lesson, settings)
    names = old.learner.names if old else {}
    if settings.reads_names:
        names = updated_names(names, known, backbones, classes, changed, described, compute.weights_folder)
    precisions = before.precisions if before else {}
    records = lesson.read(backbones, precisions, compute.device)
    if old and not (records or changed):
        return _with_nothing_new(old, lesson, memory, hidden)

    # A model that has only names has learnt nothing that a new learner lacks, and knows no streams but theirs.
    if old and old.has_clips:
        learner, calibration = old.learner, old.calibration
    else:
        streams, seed = _streams(backbones, records, names), old.learner.seed if old else choices.seed or 0
        learner = create_learner(method, settings.model_dump(), streams, seed, choose_devices(compute.device)[0])
        calibration = Calibration()
    learner.names = names

    of_classes = [record for record, clip in zip(records, lesson.clips, strict=True) if clip.label != BACKGROUND]
    description = Description(
        **(before.model_dump(include={"method", "code"}) if before else method_record(method)),
        **_lengths(before if taught.keys() - {BACKGROUND} or not settings.reads_names else None, of_classes),
        classes=classes,
        descriptions=described,
        hidden=hidden,
        backbones=backbones,
        precisions={b.id: sorted({*precisions.get(b.id, []), *extraction.precisions[b.id]}) for b in backbones},
        memory=memory,
        has_heard=_has_heard(before, backbones, records, settings),
        lessons=1 + (before.lessons if before else 0),
    )
    keys = [taught_as(clip.id) for clip in lesson.clips]
    sketches = (old.sketches if old else {}) | (sketches_of(extraction.probes, keys) if material.data else {})
    taught = with_clips(taught, ((clip.label, clip.id) for clip in lesson.clips))
    model = Model(description, learner, calibration, taught, sketches)
    _train(model, lesson, records, keys)
    return model, lesson_summary(model, lesson, len(set(model.classes) - set(known)), len(changed))


def _with_nothing_new(old: Model, lesson: Lesson, memory: int | None, hidden: list[str]) -> tuple[Model, str]:
    kept = replace(old, description=old.description.model_copy(update={"memory": memory, "hidden": hidden}))
    if len(hidden) < len(old.description.hidden):
        return kept, "Nothing is new, but the removed classes here are predicted again."
    what = f"has been taught all {lesson.repeated:,} clips" if lesson.repeated else "knows these classes"
    return old if memory == old.description.memory else kept, f"Nothing is new: the model {what}."


def _train(model: Model, lesson: Lesson, records: list[Record], keys: list[str]) -> None:
    """Bring the learner, the calibration and the review up to the model's description."""
    about, count = model.description, len(model.description.classes)
    if not records:
        model.learner.learn(Clips.none(), count, 0)
        return
    numbers = {label: number for number, label in reversed(list(enumerate(about.classes)))}
    units = clip_units(lesson.clips)
    clips = as_clips(records, about.backbones, [numbers[clip.label] for clip in lesson.clips], units)
    unshown = [number for number, label in enumerate(about.classes) if label in about.hidden]
    held_out = model.calibration.teach(model.learner, clips, count, memory_size(about.memory, count), keys, unshown)
    model.review = lesson_review(model, lesson, units, *held_out)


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
