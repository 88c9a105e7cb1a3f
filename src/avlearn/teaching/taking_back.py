"""Taking clips out of a `ridge` model, as if it had never been taught them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from avlearn.datasets.unlabelled import sources_in
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction, Hashed
from avlearn.media.grid import Source
from avlearn.methods.ridge import Ridge
from avlearn.phrases import counted, listed
from avlearn.progress import progress
from avlearn.teaching.model import Model, as_clips
from avlearn.teaching.regrouping import regrouped
from avlearn.teaching.taught import TaughtClip, by_file


def ridge_of(model: Model) -> Ridge:
    if not isinstance(model.learner, Ridge):
        raise UserError(
            f"Only `ridge` can take clips back, and this model's method is {model.description.method}, whose network "
            "was trained on them. Learn the model again without those clips."
        )
    return model.learner


def find_taught(model: Model, paths: Iterable[Path], extraction: CachedExtraction) -> dict[TaughtClip, Hashed]:
    """The model's clips that lie within these videos or spans, whatever they are called or labelled now."""
    taught, found = by_file(model.taught), {}
    for video in extraction.hashed(list(sources_in(paths))):
        for clip in taught.get(video.content, []):
            if clip.is_within(video.source.start, video.source.end):
                found[clip] = video._replace(source=Source(video.source.path, clip.start, clip.end))
    return found


def taken_back(model: Model, clips: dict[TaughtClip, Hashed], extraction: CachedExtraction) -> Model:
    """The learner and the calibration change. A class may be left without clips."""
    about, keys = model.description, {clip.key for clip in clips}
    found = extraction.features(list(clips.values()), about.backbones, about.precisions)
    records = list(progress(found, "extracting", "clip", len(clips)))
    for video, record in zip(clips.values(), records, strict=True):
        if "error" in record:
            raise UserError(f"{video.source.path} cannot be read, so nothing was taken back: {record['error']}.")
    labels = [about.classes.index(clip.label) for clip in clips]
    ridge_of(model).take_back(as_clips(records, about.backbones, labels, labels))
    model.calibration.take_back(keys)
    taught = {label: left for label, own in model.taught.items() if (left := [key for key in own if key not in keys])}
    return replace(model, taught=taught, sketches={k: v for k, v in model.sketches.items() if k not in keys})


def clip_counts(model: Model) -> dict[str, int]:
    """By class. A model from 0.2.0 has more clips than it lists."""
    classes = model.description.classes
    return dict(zip(classes, ridge_of(model).clips_by_class(len(classes)).tolist(), strict=True))


def without(model: Model, paths: list[Path], extraction: CachedExtraction) -> tuple[Model, str]:
    """The model less its clips among those paths, and what to tell the user."""
    counts = clip_counts(model)
    if not (found := find_taught(model, paths, extraction)):
        if sum(counts.values()) > sum(map(len, model.taught.values())):
            raise UserError(
                "This model was made by avlearn 0.2.0, which kept no list of its clips, so they cannot be recognised "
                "and taken back. Learn it again without them."
            )
        raise UserError("The model was taught none of the clips that are to be taken back, so nothing was changed.")
    return taken_back(model, found, extraction), f"Took back {counted(len(found), 'clip')}."


def tidied(model: Model, summary: str, weights_dir: Path) -> tuple[Model, str]:
    """Without the classes that have nothing left: no clips, and no name that is read."""
    empty = [label for label, count in clip_counts(model).items() if not count]
    gone = [label for label in empty if not (model.learner.names and label in model.classes)]
    if shown := [repr(label) for label in gone if label in model.classes]:
        summary += f" The model no longer knows {listed(shown)}, as no clips are left."
    about = model.description.model_copy(update={"lessons": model.description.lessons + 1})
    return regrouped(replace(model, description=about), dict.fromkeys(gone), weights_dir), summary
