"""Videos in, labels with probabilities out."""

import logging
import math
import os
import posixpath
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, tee
from pathlib import Path
from typing import TYPE_CHECKING

from avlearn.config.schema import Compute
from avlearn.datasets.videos import frames_in, say_passed_over, scan
from avlearn.errors import UserError
from avlearn.extractors.embed import Embedder
from avlearn.extractors.timelines import embed_pieces
from avlearn.files import PathLike
from avlearn.forecast import forecast
from avlearn.media.decoder import Decoder
from avlearn.media.grid import DecodedClip, Source, Unreadable, grid_seconds
from avlearn.teaching.features import as_clips, embedding
from avlearn.teaching.model import Model
from avlearn.teaching.model_file import Inputs, model_kind

if TYPE_CHECKING:
    from avlearn.teaching.detector import Detector
    from avlearn.teaching.scanning import Span

log = logging.getLogger(__name__)

MIN_WINDOW_SECONDS = 1.0
Measured = Iterator[tuple[Source, float | Unreadable]]


@dataclass(frozen=True)
class Prediction:
    """One video, or one window of a long one. If it could not be read, `error` says why and there is no label."""

    video: str
    label: str | None = None
    scores: dict[str, float] = field(default_factory=dict)  # every class's probability, highest first
    start: float = 0.0
    end: float | None = None
    error: str | None = None
    timeline: "list[Span] | None" = None  # from a detector: every window's score
    segments: "list[Span] | None" = None  # and where the positive label was found


def predict(
    model: "Model | Detector | PathLike",
    videos: PathLike | Iterable[PathLike],
    *,
    window: float | None = None,
    threshold: float | None = None,
    device: str = "auto",
    threads: int | None = None,
    weights_dir: PathLike = "weights",
) -> Iterator[Prediction]:
    """Predictions for files, and for the videos and folders of frames in folders, in order and as they are ready.

    A video longer than those the model was made from is cut into windows of about their usual length.
    `window` sets that length in seconds instead, and 0 keeps every video whole. A classifier gives a
    prediction a window. A detector gives one a video, with the `segments` that reach `threshold`.
    """
    if window and not MIN_WINDOW_SECONDS <= window < math.inf:
        raise UserError(f"A window is at least {MIN_WINDOW_SECONDS:g} s long, or 0 for whole videos.")
    compute = Compute.parse({"device": device, "weights_dir": os.fspath(weights_dir)})
    loaded = load_model(model) if isinstance(model, str | os.PathLike) else model
    if threshold is not None and (isinstance(loaded, Model) or not 0 <= threshold <= 1):
        raise UserError("A threshold is a probability between 0 and 1, and is for detectors only.")

    def predictions() -> Iterator[Prediction]:
        given = [videos] if isinstance(videos, str | os.PathLike) else videos
        files = list(_files(given)) if isinstance(given, Collection) else _files(given)  # a stream may never end
        with embedding(loaded.description.backbones, compute, threads, loaded.description.precisions) as embedder:
            measured = (_measured(file, embedder.decoder) for file in files)
            if isinstance(loaded, Model):
                found = _classified(loaded, embedder, measured, window)
            else:
                found = _detected(loaded, embedder, measured, window, threshold)
            by_video = groupby(found, lambda prediction: prediction.video)
            for _, own in forecast(by_video, len(files) if isinstance(files, list) else 0, "videos", compute.device):
                yield from own

    return predictions()


def load_model(path: PathLike) -> "Model | Detector":
    if model_kind(path) != "detector":
        return Model.load(path)
    from avlearn.teaching.detector import Detector  # scikit-learn takes a second to import

    return Detector.load(path)


def _files(paths: Iterable[PathLike]) -> Iterator[str]:
    """The clips in each folder. A folder that holds none stands for itself, and may be a folder of frames."""
    for given in (os.fspath(path) for path in paths):
        names = _clips_in(Path(given)) if Path(given).is_dir() else []
        yield from [str(Path(given, name)) for name in names] or [given]


def _clips_in(folder: Path) -> list[str]:
    found = scan(folder)
    found.prefer_videos(posixpath.dirname)
    if found.passed_over and (found.clips or not frames_in(folder)):
        log.info("%s", say_passed_over(found.passed_over))
    return found.clips


def _measured(file: str, decoder: Decoder) -> tuple[Source, float | Unreadable]:
    source = Source(file)
    try:
        if Path(file).is_file() or (Path(file).is_dir() and frames_in(file)):
            return source, decoder.duration(source)
        return source, Unreadable("the folder holds no videos" if Path(file).is_dir() else "there is no such file")
    except OSError as error:
        return source, Unreadable(error.strerror)


class _Loader:
    """Nothing is recorded of a prediction, so an error of the disk costs only its own video."""

    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self.disk_errors = embedder, dict[str, Unreadable]()

    def __call__(self, source: Source) -> DecodedClip | Unreadable:
        try:
            return self._embedder.load(source)
        except OSError as error:
            return self.disk_errors.setdefault(source.path, Unreadable(error.strerror))


def _window_length(inputs: Inputs, seconds: float, window: float | None) -> float | None:
    """None for a video that is taken whole."""
    if window == 0 or (window is None and grid_seconds(seconds) <= inputs.longest_seconds):
        return None
    return window or max(inputs.typical_seconds, MIN_WINDOW_SECONDS)


def _classified(model: Model, embedder: Embedder, videos: Measured, window: float | None) -> Iterator[Prediction]:
    def windows() -> Iterator[tuple[Source, Unreadable | None]]:
        for source, seconds in videos:
            if isinstance(seconds, Unreadable):
                yield source, seconds
            elif (count := round(seconds / (_window_length(model.description, seconds, window) or seconds))) <= 1:
                yield source, None
            else:
                yield from (
                    (Source(source.path, k * seconds / count, (k + 1) * seconds / count), None) for k in range(count)
                )

    (items, to_embed), load = tee(windows()), _Loader(embedder)
    # The windows are listed from this thread alone, as `tee` requires.
    for record, (source, _) in zip(embedder.embed(lambda item: item[1] or load(item[0]), to_embed), items, strict=True):
        if "error" in record:
            yield Prediction(source.path, start=source.start, end=source.end, error=record["error"])
            continue
        probabilities = model.probabilities(as_clips([record], model.description.backbones, [0], [0]))[0].tolist()
        scores = _highest_first(dict(zip(model.classes, probabilities, strict=True)))
        yield Prediction(source.path, next(iter(scores)), scores, source.start, source.end or record["seconds"])


def _detected(
    detector: "Detector", embedder: Embedder, videos: Measured, window: float | None, threshold: float | None
) -> Iterator[Prediction]:
    from avlearn.teaching.scanning import scan, segments

    about, load = detector.description, _Loader(embedder)
    listed, to_embed = tee(videos)
    for pieces, (source, seconds) in zip(embed_pieces(embedder, load, to_embed), listed, strict=True):
        if isinstance(seconds, Unreadable):
            yield Prediction(source.path, error=str(seconds))
            continue
        timeline = list(scan(detector, pieces, round(_window_length(about, seconds, window) or seconds + 2)))
        if source.path in load.disk_errors:  # the part that was not read may hold the event
            yield Prediction(source.path, error=str(load.disk_errors[source.path]))
        elif timeline:
            best = max(span.score for span in timeline)
            found = segments(timeline, about.threshold if threshold is None else threshold)
            scores = _highest_first({about.positive: best, about.negative: 1 - best})
            label = about.positive if found else about.negative
            yield Prediction(source.path, label, scores, 0.0, seconds, None, timeline, found)
        else:
            yield Prediction(source.path, error="none of its frames can be decoded")


def _highest_first(scores: dict[str, float]) -> dict[str, float]:
    return dict(sorted(scores.items(), key=lambda pair: -pair[1]))
