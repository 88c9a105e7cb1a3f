"""Videos in, labels with probabilities out."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import tee
from pathlib import Path

from avlearn.config.schema import Compute
from avlearn.datasets.videos import find_videos
from avlearn.errors import UserError
from avlearn.media.grid import DecodedClip, Source, Unreadable, grid_seconds
from avlearn.media.workers import Decoder
from avlearn.teaching.features import as_clips, embedding
from avlearn.teaching.model import Description, Model

PathLike = str | os.PathLike[str]
MIN_WINDOW_SECONDS = 1.0


@dataclass(frozen=True)
class Prediction:
    """One video, or one window of a long one. If it could not be read, `error` says why and there is no label."""

    video: str
    label: str | None = None
    scores: dict[str, float] = field(default_factory=dict)  # every class's probability, highest first
    start: float = 0.0
    end: float | None = None
    error: str | None = None


def predict(
    model: Model | PathLike,
    videos: PathLike | Iterable[PathLike],
    *,
    window: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    weights_dir: PathLike = "weights",
) -> Iterator[Prediction]:
    """Predictions for files, and for the videos in folders, in order and as they are ready.

    A video longer than those the model was made from is cut into equal windows of about their usual
    length. `window` sets that length in seconds instead, and 0 keeps every video whole.
    """
    if window and not window >= MIN_WINDOW_SECONDS:
        raise UserError(f"A window is at least {MIN_WINDOW_SECONDS:g} s long, or 0 for whole videos.")
    compute = Compute.parse({"device": device, "weights_dir": os.fspath(weights_dir)})
    loaded = model if isinstance(model, Model) else Model.load(model)
    return _predictions(loaded, [videos] if isinstance(videos, str | os.PathLike) else videos, window, compute, threads)


def _predictions(
    model: Model, videos: Iterable[PathLike], window: float | None, compute: Compute, threads: int | None
) -> Iterator[Prediction]:
    description = model.description
    with embedding(description.backbones, compute, threads, description.precisions) as embedder:

        def load(item: tuple[Source, Unreadable | None]) -> DecodedClip | Unreadable:
            try:
                return item[1] or embedder.load(item[0])
            except OSError as error:
                return Unreadable(error.strerror)

        items, to_embed = tee(_windows(videos, embedder.decoder, description, window))
        # The windows are listed from this thread alone, as `tee` requires.
        for record, (source, _) in zip(embedder.embed(load, to_embed), items, strict=True):
            if "error" in record:
                yield Prediction(source.path, start=source.start, end=source.end, error=record["error"])
                continue
            probabilities = model.probabilities(as_clips([record], description.backbones, [0], [0]))[0].tolist()
            scores = dict(sorted(zip(model.classes, probabilities, strict=True), key=lambda pair: -pair[1]))
            yield Prediction(source.path, next(iter(scores)), scores, source.start, source.end or record["seconds"])


def _windows(
    paths: Iterable[PathLike], decoder: Decoder, description: Description, window: float | None
) -> Iterator[tuple[Source, Unreadable | None]]:
    for given in (os.fspath(path) for path in paths):
        files = [str(Path(given, name)) for name in find_videos(Path(given))] if Path(given).is_dir() else [given]
        if not files:
            yield Source(given), Unreadable("the folder holds no videos")
        for file in files:
            try:
                seconds = (
                    decoder.duration(Source(file)) if Path(file).is_file() else Unreadable("there is no such file")
                )
            except OSError as error:
                seconds = Unreadable(error.strerror)
            if isinstance(seconds, Unreadable):
                yield Source(file), seconds
                continue
            is_whole = window == 0 or (window is None and grid_seconds(seconds) <= description.longest_seconds)
            count = 1 if is_whole else round(seconds / (window or max(description.typical_seconds, MIN_WINDOW_SECONDS)))
            if count <= 1:
                yield Source(file), None
            else:
                yield from ((Source(file, k * seconds / count, (k + 1) * seconds / count), None) for k in range(count))
