"""The events in videos of any length, as a stream."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched, chain, islice
from pathlib import Path

from avlearn.config.features import THUMBNAILS, BackboneChoice
from avlearn.extraction.cached import CachedExtraction
from avlearn.extraction.windows import USUAL_SECONDS, equal_windows
from avlearn.extractors.resolve import resolve
from avlearn.extractors.timelines import pieces_of
from avlearn.forecast import forecast
from avlearn.media.grid import Record, Source, Unreadable
from avlearn.progress import progress
from avlearn.teaching.loading import Predictor, threshold_of
from avlearn.teaching.model import Model
from avlearn.teaching.steps import classifier_steps, detector_steps
from avlearn.teaching.stretches import SHORTEST_SECONDS, stretches

VIDEOS_AT_ONCE = 256
LONGEST_WINDOW = 2 * USUAL_SECONDS  # it reaches no further than the pieces on both sides


@dataclass(frozen=True)
class Event:
    """A stretch of a video in which a known class happens.

    Attributes:
        video: The video's path.
        label: The class.
        start: Where the stretch starts in the video, in seconds.
        end: Where it ends.
        score: The mean probability of that class over the stretch, against the others and against none of them.
    """

    video: str
    label: str
    start: float
    end: float
    score: float


@dataclass(frozen=True)
class Scanned:
    """A video whose events have all been given."""

    source: Source
    content: str
    seconds: float
    error: str | None  # why all of it, or a part, could not be read


def find_events(
    model: Predictor, sources: list[Source], extraction: CachedExtraction, threshold: float | None, window: float | None
) -> Iterator[Event | Scanned]:
    about, least = model.description, threshold_of(model, threshold)
    window = window or min(max(about.typical_seconds, 1), LONGEST_WINDOW)
    extra = [resolve(BackboneChoice(model=THUMBNAILS), "image", Path())] if isinstance(model, Model) else []
    labels = model.classes if isinstance(model, Model) else [model.description.positive]

    def cut(source: Source, seconds: float | Unreadable) -> list[Source]:
        if isinstance(seconds, Unreadable):
            return []
        return equal_windows(source, seconds, USUAL_SECONDS) if extra else pieces_of(source, seconds)

    def noting(records: Iterator[Record], errors: list[str]) -> Iterator[Record]:
        for record in records:
            errors += [record["error"]] if "error" in record and not errors else []
            yield record

    for block in batched(sources, VIDEOS_AT_ONCE):
        lengths = extraction.lengths(videos := extraction.hashed(list(block)))
        pieces = list(map(cut, block, lengths))
        parts = list(
            chain.from_iterable([v._replace(source=at) for at in own] for v, own in zip(videos, pieces, strict=True))
        )
        found = extraction.features(parts, [*about.backbones_in_use, *extra], about.precisions)
        found = forecast(found, len(parts), "pieces of 10 s", extraction.device)
        records = iter(progress(found, "scanning 10 s at a time", "piece", len(parts)))
        for video, seconds, own in zip(videos, lengths, pieces, strict=True):
            if isinstance(seconds, Unreadable):
                yield Scanned(video.source, video.content, 0, str(seconds))
                continue
            read = noting(islice(records, len(own)), errors := list[str]())
            if isinstance(model, Model):
                steps = classifier_steps(model, zip(own, read, strict=True), extra[0].id, window)
            else:
                from avlearn.teaching.scanning import scan

                steps = detector_steps(scan(model, read, round(window)), video.source.start)
            for each in stretches(steps, least, min(SHORTEST_SECONDS, seconds / 2)):
                yield Event(video.source.path, labels[each.number], each.start, each.end, each.score / each.seconds)
            yield Scanned(video.source, video.content, seconds, errors[0] if errors else None)
        next(records, None)  # which ends its progress bar
