"""`predict`, which gives videos their labels and probabilities."""

import math
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING

from avlearn.config.schema import Compute
from avlearn.datasets.unlabelled import sources_in
from avlearn.devices import on_one_thread
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction, Hashed
from avlearn.extraction.windows import equal_windows
from avlearn.extractors.timelines import pieces_of
from avlearn.files import PathLike
from avlearn.forecast import forecast
from avlearn.media.grid import Record, Source, Unreadable, grid_seconds
from avlearn.teaching.inputs import Inputs
from avlearn.teaching.loading import checked_threshold, ready, threshold_of
from avlearn.teaching.model import Model, as_clips

if TYPE_CHECKING:
    from avlearn.teaching.detector import Detector
    from avlearn.teaching.scanning import Span

MIN_WINDOW_SECONDS = 1.0
# How many videos are hashed and measured together: few at first, so that the first answer comes soon.
GROUP_SIZES = (8, 32, 128, 512)


@dataclass(frozen=True)
class Prediction:
    """The answer for one video, or for one window of a long video.

    Attributes:
        video: The video's path.
        label: The likeliest of the model's classes, or None if the video could not be read.
        scores: Every class's probability, from the highest to the lowest.
        start: Where the window starts in the video, in seconds.
        end: Where it ends.
        error: Why the video could not be read, or None if it was read.
        timeline: From a detector, the `start`, `end` and `score` of every window.
        segments: From a detector, the stretches in which it found its label, in the same form.
        unknown: Whether it is probably of none of the model's classes. It is None if the model cannot tell, and from a
            detector.
        known: The probability that it is of one of them, on which `unknown` is decided.
    """

    video: str
    label: str | None = None
    scores: dict[str, float] = field(default_factory=dict)
    start: float = 0.0
    end: float | None = None
    error: str | None = None
    timeline: "list[Span] | None" = None
    segments: "list[Span] | None" = None
    unknown: bool | None = None
    known: float | None = None


def predict(
    model: "Model | Detector | PathLike",
    videos: PathLike | Iterable[PathLike],
    *,
    window: float | None = None,
    threshold: float | None = None,
    method: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    weights_dir: PathLike = "weights",
) -> Iterator[Prediction]:
    """Label videos, and give the predictions in order, each as soon as it is ready.

    A video that is longer than those the model was made from is cut into windows of about their usual length.
    A `Model` gives a prediction for each window, and a `Detector` gives one for each video. A video that cannot be
    read raises nothing: its prediction has an `error`.

    Args:
        model: A model, a detector, or the file of either.
        videos: One or more videos, folders of frames, folders of either, or clip tables.
        window: The length of a window in seconds, in place of the usual one. With 0, every video is kept whole.
        threshold: The lowest probability of a known class at which a video is not `unknown`, which is 0.5 by default.
            For a detector, it is the lowest that counts as finding its label.
        method: For the file of a model of your own method, its code, as `file.py:Class` or `module:Class`.
        device: `auto`, `cpu` or `cuda`.
        threads: How many cores to use. The default is all of them.
        weights_dir: A folder that is searched for the backbones' weights before anything is downloaded.

    Raises:
        UserError: If the model or an option is wrong. The message says what to change.
    """
    if window and not MIN_WINDOW_SECONDS <= window < math.inf:
        raise UserError(f"A window is at least {MIN_WINDOW_SECONDS:g} s long, or 0 for whole videos.")
    compute = Compute.of_command(device, weights_dir)
    loaded, threshold = ready(model, method), checked_threshold(threshold)

    def predictions() -> Iterator[Prediction]:
        given = [videos] if isinstance(videos, str | os.PathLike) else videos
        listed = list(sources_in(given)) if isinstance(given, Collection) else None  # a stream may never end
        sources = sources_in(given) if listed is None else iter(listed)
        sizes = repeat(GROUP_SIZES[0]) if listed is None else chain(GROUP_SIZES, repeat(GROUP_SIZES[-1]))
        groups = iter(lambda: list(islice(sources, next(sizes))), [])
        with CachedExtraction(compute, threads) as extraction:
            found = (own for group in groups for own in by_video(loaded, extraction, group, window, threshold))
            for own in forecast(found, len(listed or []), "videos", compute.device):
                yield from own

    return predictions()


def by_video(
    model: "Model | Detector",
    extraction: CachedExtraction,
    sources: list[Source],
    window: float | None,
    threshold: float | None,
) -> Iterator[Iterable[Prediction]]:
    """Each video's predictions, which must be read before the next video's."""
    about, videos = model.description, extraction.hashed(sources)
    lengths = extraction.lengths(videos)

    def cut(video: Hashed, seconds: float | Unreadable) -> list[Hashed]:
        if isinstance(seconds, Unreadable):
            return []
        if isinstance(model, Model):
            return [video._replace(source=each) for each in _windows(about, video.source, seconds, window)]
        return [video._replace(source=each) for each in pieces_of(video.source, seconds)]

    parts = list(map(cut, videos, lengths))
    records = extraction.features(list(chain.from_iterable(parts)), about.backbones_in_use, about.precisions)
    for source, seconds, own in zip(sources, lengths, parts, strict=True):
        if isinstance(seconds, Unreadable):
            yield [Prediction(source.path, start=source.start, end=source.end, error=str(seconds))]
        elif isinstance(model, Model):
            yield (_classified(model, part.source, next(records), threshold_of(model, threshold)) for part in own)
        else:
            found = _detected(model, source, seconds, islice(records, len(own)), window, threshold)
            error = extraction.disk_errors.get(source.path)  # the part that was not read may hold the event
            yield [Prediction(source.path, error=error.strerror) if error else found]


def _window_length(inputs: Inputs, seconds: float, window: float | None) -> float | None:
    """The length of this video's windows in seconds, or None if it is taken whole."""
    if window == 0 or (window is None and grid_seconds(seconds) <= inputs.longest_seconds):
        return None
    return window or max(inputs.typical_seconds, MIN_WINDOW_SECONDS)


def _windows(inputs: Inputs, video: Source, seconds: float, window: float | None) -> list[Source]:
    return equal_windows(video, seconds, _window_length(inputs, seconds, window) or seconds)


def _classified(model: Model, source: Source, record: Record, threshold: float) -> Prediction:
    if "error" in record:
        return Prediction(source.path, start=source.start, end=source.end, error=record["error"])
    with on_one_thread():
        answers = model.answers(as_clips([record], model.description.backbones_in_use, [0], [0]))
    scores = _highest_first(dict(zip(model.classes, answers.probabilities[0].tolist(), strict=True)))
    end, known = source.end or source.start + record["seconds"], None if answers.known is None else answers.known.item()
    unknown = None if known is None else known < threshold
    return Prediction(source.path, next(iter(scores)), scores, source.start, end, unknown=unknown, known=known)


def _detected(
    detector: "Detector",
    source: Source,
    seconds: float,
    pieces: Iterator[Record],
    window: float | None,
    threshold: float | None,
) -> Prediction:
    from avlearn.teaching.scanning import Span, scan, segments

    about = detector.description
    scanned = scan(detector, pieces, round(_window_length(about, seconds, window) or seconds + 2))
    if not (timeline := [Span(source.start + start, source.start + end, score) for start, end, score in scanned]):
        return Prediction(source.path, error="none of its frames can be decoded")
    best = max(span.score for span in timeline)
    found = segments(timeline, threshold_of(detector, threshold))
    scores = _highest_first({about.positive: best, about.negative: 1 - best})
    label = about.positive if found else about.negative
    return Prediction(source.path, label, scores, source.start, source.start + seconds, None, timeline, found)


def _highest_first(scores: dict[str, float]) -> dict[str, float]:
    return dict(sorted(scores.items(), key=lambda pair: -pair[1]))
