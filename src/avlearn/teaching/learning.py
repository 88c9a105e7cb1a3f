"""Class folders in, a model out."""

import copy
import logging
import os
import statistics
import tempfile
from pathlib import Path
from typing import Any

from avlearn.config.methods import METHODS, MethodSettings, ReplaySettings, divides_memory
from avlearn.config.schema import Compute, Config, DatasetFiles
from avlearn.datasets.clip import Clip
from avlearn.datasets.contents import hash_files
from avlearn.datasets.kinship import find_kin
from avlearn.datasets.listing import check_spellings, list_dataset
from avlearn.datasets.protocol import memory_size
from avlearn.datasets.splits import clip_units
from avlearn.devices import choose_devices
from avlearn.errors import UserError, unknown
from avlearn.extractors.backbone import Backbone, backbones_for
from avlearn.extractors.embed import Record
from avlearn.extractors.resolve import resolve
from avlearn.files import PathLike
from avlearn.forecast import forecast
from avlearn.media.grid import Source
from avlearn.methods.calibration import Calibration
from avlearn.methods.registry import create_learner
from avlearn.models.clips import feature_streams
from avlearn.progress import progress
from avlearn.teaching.features import as_clips, embedding
from avlearn.teaching.model import Description, Model
from avlearn.threads import usable_cores

log = logging.getLogger(__name__)

TEACHABLE = [
    name
    for name, (_, schema) in METHODS.items()
    if name == "ridge" or (issubclass(schema, ReplaySettings) and not schema.needs_activations)
]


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
    """Learn the classes in `folder`, a subfolder of clips each, and save the model to `output` if it is given.

    A new model uses `method` (ridge), its `settings`, and `features` (light). With `start_from`, the old
    model's choices hold and the folder may hold new classes, more clips of known ones, or both.
    Unreadable videos are logged and left out.
    """
    compute = Compute.parse({"device": device, "weights_dir": os.fspath(weights_dir)})
    chosen_device = choose_devices(compute.device)[0]
    if output is not None:
        _check_output(Path(output), start_from, overwrite)
    old = (
        Model.load(start_from, chosen_device)
        if isinstance(start_from, str | os.PathLike)
        else copy.deepcopy(start_from)
    )
    known = old.classes if old else []
    videos = _list_videos(Path(folder), known, threads)
    classes = known + sorted({video.label for video in videos} - set(known))
    if len(classes) < 2:
        raise UserError(
            f"{folder} holds one class, and a new model needs two. Give the folder above the class folders."
        )

    if old:
        _check_unchanged(old, method, features, settings, seed)
        method, method_settings, backbones = old.description.method, old.learner.settings, old.description.backbones
        memory = old.description.memory if memory is None else memory
    else:
        method = method or "ridge"
        method_settings, backbones = _choose(method, settings, features, compute)
    if memory is not None and not divides_memory(method_settings):
        raise UserError(f"{method} keeps no exemplars, or a number for each class, so it takes no memory size.")
    if _keeps_no_exemplars(method_settings) and (again := sorted({video.label for video in videos} & set(known))):
        raise UserError(f"This model keeps no exemplars, so more clips of '{again[0]}' would erase its other classes.")
    exemplars = memory_size(memory, len(classes))

    precisions = old.description.precisions if old else {}
    with embedding(backbones, compute, threads, precisions) as embedder:
        sources = [Source(str(Path(folder, video.path).expanduser())) for video in videos]
        embedded = forecast(embedder.embed_videos(sources), len(videos), "clips", compute.device)
        videos, records = _readable(videos, list(progress(embedded, "extracting", "clip", len(videos))))
        precisions = {
            key: sorted({*precisions.get(key, []), *(entry["precision"] for entry in entries)})
            for key, entries in embedder.precision().items()
        }

    if old:
        learner, calibration = old.learner, old.calibration
    else:
        summaries = {backbone.name: backbone.summary(records[0][backbone.id].shape[1]) for backbone in backbones}
        any_sound = any(record["has_sound"] for record in records)
        if not any_sound and all(backbone.modality == "sound" for backbone in backbones):
            raise UserError("Only the sound is to be used, but none of the videos has any.")
        streams = feature_streams(summaries, any_sound)
        learner = create_learner(method, method_settings.model_dump(), streams, seed or 0, chosen_device)
        calibration = Calibration()
        if len(streams) < len(backbones):
            log.info("No video has sound, so this model uses the picture alone.")
            backbones = [backbone for backbone in backbones if backbone.modality == "picture"]
    numbers = {label: number for number, label in enumerate(classes)}
    clips = as_clips(records, backbones, [numbers[v.label] for v in videos], clip_units(videos))
    calibration.teach(learner, clips, len(classes), exemplars)

    seconds = [record["seconds"] for record in records]
    description = Description(
        method=method,
        classes=classes,
        backbones=backbones,
        precisions=precisions,
        memory=memory,
        typical_seconds=old.description.typical_seconds if old else statistics.median(seconds),
        longest_seconds=max(*seconds, old.description.longest_seconds if old else 0),
    )
    model = Model(description, learner, calibration)
    if output is not None:
        model.save(output)
    log.info(
        "Learnt %d clips. The model knows %d classes, %d of them new.",
        len(clips),
        len(classes),
        len(classes) - len(known),
    )
    return model


def _check_output(output: Path, start_from: Model | PathLike | None, overwrite: bool) -> None:
    """Before the slow part, so that a wrong path costs nothing."""
    if output.is_dir():
        raise UserError(f"{output} is a folder. A model is one file: give it a name.")
    continues = isinstance(start_from, str | os.PathLike) and Path(start_from).resolve() == output.resolve()
    if output.exists() and not (overwrite or continues):
        raise UserError(f"{output} exists. Add to it with --from, replace it with --overwrite, or choose another name.")
    output.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=output.parent).close()


def _list_videos(folder: Path, known: list[str], threads: int | None) -> list[Clip]:
    """In the workflow's order, which does not depend on the files' names."""
    files = DatasetFiles(root=str(folder))
    listing = list_dataset(files, known)
    for remark in listing.remarks:
        log.info("%s", remark)
    if any(clip.split for clip in listing.clips):
        log.info("%s is split already, so only its training clips are learnt.", folder)
    check_spellings({*known, *(clip.label for clip in listing.clips)})
    contents = hash_files(files.folder, listing.stamps, cache=None, threads=4)
    clips = [
        clip._replace(content=contents.get(clip.path, "")) for clip in listing.clips if clip.split in ("", "train")
    ]
    if not clips:
        raise UserError(f"{folder} has no train folder to learn from.")
    # Clips that share footage must share a fold, or the model would be calibrated on what it was taught.
    marked, _ = find_kin([c for c in clips if c.content], files.folder, listing.stamps, None, threads or usable_cores())
    return sorted(marked + [c for c in clips if not c.content], key=lambda clip: (clip.label, clip.id, clip.path))


def _keeps_no_exemplars(settings: MethodSettings) -> bool:
    return isinstance(settings, ReplaySettings) and settings.exemplars_per_class == 0


def _choose(
    method: str, settings: dict[str, Any] | None, features: str | dict[str, Any] | None, compute: Compute
) -> tuple[MethodSettings, list[Backbone]]:
    if method not in TEACHABLE:
        if method in METHODS:
            raise UserError(f"{method} is for experiments only. Choose from: {', '.join(TEACHABLE)}.")
        raise unknown("method", method, TEACHABLE)
    config, schema = Config.parse({"features": features}), METHODS[method][1]
    # The three-stream methods keep no exemplars in experiments, but a model in use must not forget.
    exemplars = {"exemplars_per_class": config.exemplars_per_class} if _keeps_no_exemplars(schema()) else {}
    parsed, choices = schema.parse(exemplars | (settings or {}), "settings"), config.features.choices()
    folder = Path(compute.weights_dir).expanduser()
    return parsed, backbones_for(parsed, [resolve(choice, stream, folder) for stream, choice in choices])


def _check_unchanged(
    old: Model, method: str | None, features: Any, settings: dict[str, Any] | None, seed: int | None
) -> None:
    """Repeating the old model's choices is fine; changing them would need the old videos."""
    learner, description = old.learner, old.description
    if description.method not in TEACHABLE:
        raise UserError(f"This model was made by {description.method}, which is for experiments only.")
    named = {choice.name(stream) for stream, choice in Config.parse({"features": features}).features.choices()}
    kept = learner.settings.model_dump()
    for what, changed in {
        f"method ({description.method})": method not in (None, description.method),
        "features": features is not None and not named >= {backbone.name for backbone in description.backbones},
        "settings": type(learner.settings).parse(kept | (settings or {}), "settings").model_dump() != kept,
        "seed": seed not in (None, learner.seed),
    }.items():
        if changed:
            raise UserError(f"A model keeps its {what} when it is taught more. Leave that option out, or start anew.")


def _readable(videos: list[Clip], records: list[Record]) -> tuple[list[Clip], list[Record]]:
    kept = []
    for video, record in zip(videos, records, strict=True):
        if "error" in record:
            log.warning("Skipping %s: %s.", video.path, record["error"])
        else:
            kept.append((video, record))
    if empty := sorted({video.label for video in videos} - {video.label for video, _ in kept}):
        raise UserError(f"These classes have no readable video, so nothing was learnt: {', '.join(empty)}.")
    return [video for video, _ in kept], [record for _, record in kept]
