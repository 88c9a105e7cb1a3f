"""A model's answers along a video, about one a second, holding the features of three pieces at a time."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from avlearn.devices import on_one_thread
from avlearn.extractors.backbone import Backbone
from avlearn.media.grid import SLOTS, SNIPPETS, Record, Source
from avlearn.models.clips import Clips
from avlearn.teaching.model import Model
from avlearn.teaching.shots import boundaries_in

if TYPE_CHECKING:
    from avlearn.teaching.scanning import Span

THUMBNAILS_A_SNIPPET = 4
# A step sees fewer frames than the clips that set the threshold did, so it looks less familiar than they do.
STEP_ODDS = 2.5


class Step(NamedTuple):
    start: float
    end: float
    probabilities: np.ndarray  # of each class, if it is any of them
    known: float  # the probability that it is


class Piece(NamedTuple):
    start: float
    end: float
    record: Record

    def times(self, shares: np.ndarray) -> np.ndarray:
        return self.start + (self.end - self.start) * shares


def _evenly(count: int) -> np.ndarray:
    return (np.arange(count) + 0.5) / count


def _seen_at(backbone: Backbone) -> np.ndarray:
    """For each snippet, how far through its piece the backbone looked or listened."""
    shares_frames = backbone.pixels and backbone.pixels.clip_frames
    return (np.array(backbone.pixels.slots) + 0.5) / SLOTS if backbone.pixels and shares_frames else _evenly(SNIPPETS)


def _snippets_about(seen: np.ndarray, now: float, shot: tuple[float, float], window: float) -> np.ndarray:
    """Ten rows that stand for the window about `now`. It ends at a cut, as another shot may show something else."""
    distances, in_shot = np.abs(seen - now), (shot[0] <= seen) & (seen < shot[1])
    allowed = np.flatnonzero(in_shot if in_shot.any() else np.ones_like(in_shot))
    rows = allowed[distances[allowed] <= max(window / 2, distances[allowed].min())]
    return rows[np.arange(SNIPPETS) * len(rows) // SNIPPETS]


def _steps_of(model: Model, piece: Piece, around: list[Piece], thumbnails: str, window: float) -> Iterator[Step]:
    count = SNIPPETS * THUMBNAILS_A_SNIPPET
    cuts = boundaries_in(
        np.concatenate([each.times(_evenly(count)) for each in around]),
        np.concatenate([each.record[thumbnails].reshape(count, -1) for each in around]),
    )
    bounds = piece.times(np.linspace(0, 1, SNIPPETS + 1))
    spans = list(pairwise(np.unique(np.r_[bounds, cuts[(piece.start < cuts) & (cuts < piece.end)]].round(3)).tolist()))
    middles, edges = np.mean(spans, axis=1), np.r_[-np.inf, cuts, np.inf]
    shots = [(edges[k - 1], edges[k]) for k in np.searchsorted(edges, middles)]
    features = {}
    for backbone in model.description.backbones_in_use:
        seen = np.concatenate([each.times(_seen_at(backbone)) for each in around])
        rows = np.stack([_snippets_about(seen, now, shot, window) for now, shot in zip(middles, shots, strict=True)])
        features[backbone.name] = torch.from_numpy(np.concatenate([each.record[backbone.id] for each in around])[rows])
    nothing = torch.zeros(len(spans), dtype=torch.long)
    clips = Clips(features, torch.full((len(spans),), piece.record["has_sound"]), nothing, nothing)
    with on_one_thread():
        probabilities, known = model.answers(clips)
    assert known is not None
    known = STEP_ODDS * known / (STEP_ODDS * known + 1 - known)
    for (start, end), own, share in zip(spans, probabilities.numpy(), known.tolist(), strict=True):
        yield Step(start, end, own, share)


def classifier_steps(
    model: Model, pieces: Iterable[tuple[Source, Record]], thumbnails: str, window: float
) -> Iterator[Step]:
    """Each step is scored on a window about it, which may reach into the next piece. Unreadable pieces have none."""
    for is_readable, stretch in groupby(pieces, lambda pair: "error" not in pair[1]):
        own = (Piece(at.start, at.end or at.start + record["seconds"], record) for at, record in stretch if is_readable)
        earlier = piece = None
        for later in chain(own, [None]):
            if piece:
                yield from _steps_of(model, piece, list(filter(None, [earlier, piece, later])), thumbnails, window)
            earlier, piece = piece, later


def detector_steps(spans: Iterable["Span"], offset: float) -> Iterator[Step]:
    """Windows overlap by half, so a step lies between two starts or ends, and has the mean of the windows over it."""
    covering, now = list["Span"](), 0.0
    for following in chain(spans, [None]):
        until = following.start if following else np.inf
        while covering and now < until:
            end = min(until, *(span.end for span in covering))
            yield Step(offset + now, offset + end, np.ones(1), float(np.mean([span.score for span in covering])))
            covering, now = [span for span in covering if span.end > end], end
        covering, now = covering + ([following] if following else []), until
