"""`learn`, which teaches a model from class folders or a clip table."""

import copy
import logging
import os
import statistics
import tempfile
from pathlib import Path
from typing import Any

from avlearn.config.methods import divides_memory
from avlearn.config.schema import Compute
from avlearn.datasets.protocol import memory_size
from avlearn.datasets.splits import clip_units
from avlearn.devices import choose_devices
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction
from avlearn.files import PathLike
from avlearn.methods.calibration import Calibration
from avlearn.methods.registry import create_learner
from avlearn.models.clips import feature_streams
from avlearn.phrases import counted
from avlearn.teaching.choices import Choices, keeps_no_exemplars
from avlearn.teaching.lesson import Lesson
from avlearn.teaching.model import Description, Model, as_clips, with_clips
from avlearn.teaching.model_file import replacing, version_of
from avlearn.teaching.own_code import method_record

log = logging.getLogger(__name__)


def learn(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    start_from: Model | PathLike | None = None,
    method: str | None = None,
    features: str | dict[str, Any] | None = None,
    settings: dict[str, Any] | None = None,
    memory: int | None = None,
    seed: int | None = None,
    overwrite: bool = False,
    device: str = "auto",
    threads: int | None = None,
    weights_dir: PathLike = "weights",
) -> Model:
    """Teach a model the clips in `folder`, and return it. Unreadable videos are logged and left out.

    Args:
        folder: A folder with a subfolder for each class, a folder with a `clips.csv`, or a clip table.
        output: The file to save the model to, if it is to be saved.
        start_from: A model to add to, or its file. It keeps its method, features, settings and seed, and learns only
            the clips that it has not been taught. A `Model` that is given here is copied, and stays unchanged.
        method: `ridge` (the default), a method that keeps exemplars, such as `had`, or your own as `file.py:Class`.
            Your own must be named again whenever `start_from` is a file.
        features: A preset of backbones (`light` by default), or backbones by stream as in the config.
        settings: The method's settings, such as `{"epochs": 20}`.
        memory: How many exemplars to keep in all. The default is 10 for each class.
        seed: The seed of the method's random choices. The default is 0.
        overwrite: Whether to replace `output` if it exists and is not the file that `start_from` names.
        device: `auto`, `cpu` or `cuda`.
        threads: How many cores to use. The default is all of them.
        weights_dir: A folder that is searched for the backbones' weights before anything is downloaded.

    Raises:
        UserError: If the data or an option is wrong. The message says what to change.
    """
    compute = Compute.parse({"device": device, "weights_dir": os.fspath(weights_dir)})
    choices, chosen_device = Choices(method, features, settings, memory, seed), choose_devices(compute.device)[0]
    source = Path(start_from) if isinstance(start_from, str | os.PathLike) else None
    continues = bool(output and source and source.resolve() == Path(output).resolve())
    while True:  # it goes round again only when another lesson has been saved
        if output is not None:
            _check_output(Path(output), overwrite or continues)
        version = version_of(source) if source and continues else None
        old = Model.load(source, chosen_device, method) if source else copy.deepcopy(start_from)
        assert old is None or isinstance(old, Model)
        with CachedExtraction(compute, threads) as extraction:
            model, summary = _teach(old, Path(folder), choices, compute, extraction)
        if output is None or (continues and model is old):
            break
        with replacing(Path(output)):
            if version_of(Path(output)) == version if continues else overwrite or not Path(output).exists():
                model.save(output)
                break
        log.info("Another command has written %s meanwhile.%s", output, " Adding this lesson to that." * continues)
    log.info("%s", summary)
    return model


def _check_output(output: Path, may_replace: bool) -> None:
    """Check that the model can be saved before the slow work starts, so that a wrong path costs nothing."""
    if output.is_dir():
        raise UserError(f"{output} is a folder. A model is one file: give it a name.")
    if output.exists() and not may_replace:
        raise UserError(f"{output} exists. Add to it with --from, replace it with --overwrite, or choose another name.")
    (folder := output.resolve().parent).mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def _teach(
    old: Model | None, data: Path, choices: Choices, compute: Compute, extraction: CachedExtraction
) -> tuple[Model, str]:
    """The model after the lesson, which is `old` itself if nothing changed, and what to tell the user."""
    before, known, taught = (old.description, old.classes, old.taught) if old else (None, [], {})
    method, settings, backbones = choices.kept_from(old) if old else choices.for_new_model(compute)
    memory = before.memory if before and choices.memory is None else choices.memory
    if memory is not None and not divides_memory(settings):
        raise UserError(f"{method} keeps no exemplars, or a number for each class, so it takes no memory size.")

    lesson = Lesson(data, extraction, known, taught)
    classes = known + sorted(lesson.labels - set(known))
    if len(classes) < 2:
        raise UserError(f"{data} holds one class, and a new model needs two. Give the folder above the class folders.")
    again = sorted({clip.label for clip in lesson.clips} & set(known))
    if again and keeps_no_exemplars(settings):
        raise UserError(f"This model keeps no exemplars, so more clips of '{again[0]}' would erase its other classes.")
    if set(again) - taught.keys():
        log.info("This model has no list of the clips that it first learnt, so all of these count as new.")
    capacity, precisions = memory_size(memory, len(classes)), before.precisions if before else {}
    records = lesson.read(backbones, precisions, compute.device)
    if old and not records:
        kept = old.description.model_copy(update={"memory": memory})
        model = old if kept == before else Model(kept, old.learner, old.calibration, taught)
        return model, f"Nothing is new: the model has been taught all {lesson.repeated:,} clips."

    has_sound, modalities = any(record["has_sound"] for record in records), {b.modality for b in backbones}
    if not has_sound and modalities == {"sound"}:
        raise UserError("Only the sound is to be used, but none of the videos has any.")
    if not (has_heard := has_sound or bool(before and before.has_heard)) and "sound" in modalities:
        log.info("No video has sound, so the model uses the picture alone until it is taught some that do.")
    if old and has_sound and "sound" not in modalities:
        log.info("This model was made without a backbone for sound, so it learns from the picture alone.")
    if old:
        learner, calibration = old.learner, old.calibration
    else:
        streams = feature_streams({b.name: b.summary(records[0][b.id].shape[1]) for b in backbones}, any_sound=True)
        device, calibration = choose_devices(compute.device)[0], Calibration()
        learner = create_learner(method, settings.model_dump(), streams, choices.seed or 0, device)
    numbers = {label: number for number, label in enumerate(classes)}
    clips = as_clips(records, backbones, [numbers[clip.label] for clip in lesson.clips], clip_units(lesson.clips))
    calibration.teach(learner, clips, len(classes), capacity)

    seconds = [record["seconds"] for record in records]
    description = Description(
        **(before.model_dump(include={"method", "code"}) if before else method_record(method)),
        classes=classes,
        backbones=backbones,
        precisions={b.id: sorted({*precisions.get(b.id, []), *extraction.precisions[b.id]}) for b in backbones},
        memory=memory,
        typical_seconds=before.typical_seconds if before else statistics.median(seconds),
        longest_seconds=max(*seconds, before.longest_seconds if before else 0),
        has_heard=has_heard,
        lessons=1 + (before.lessons if before else 0),
    )
    model = Model(description, learner, calibration, with_clips(taught, ((c.label, c.id) for c in lesson.clips)))
    passed = f", and passed over {lesson.repeated:,} that it had been taught" if lesson.repeated else ""
    new = len(classes) - len(known)
    return (
        model,
        f"Learnt {counted(len(clips), 'clip')}{passed}. The model knows {len(classes)} classes, {new} of them new.",
    )
