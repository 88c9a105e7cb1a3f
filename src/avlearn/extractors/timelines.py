"""Features at a fixed rate over videos of any length, which are decoded and embedded 10 s at a time."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise, tee
from typing import TYPE_CHECKING

import numpy as np

from avlearn.media.grid import SNIPPETS, Record, Source, Unreadable

if TYPE_CHECKING:
    from avlearn.extractors.embed import Embedder

# A shorter remainder holds no frame of its own.
SHORTEST_PIECE = 0.25


def pieces_of(source: Source, seconds: float) -> list[Source]:
    count = max(1, math.ceil((seconds - SHORTEST_PIECE) / SNIPPETS))
    bounds = (source.start + min(k * SNIPPETS, seconds) for k in range(count + 1))
    return [Source(source.path, start, end, is_piece=True) for start, end in pairwise(bounds)]


def joined(pieces: list[Record]) -> Record:
    """One record of the pieces that could be read."""
    readable = [piece for piece in pieces if "error" not in piece]
    if not readable:
        return pieces[0]
    timelines = [key for key, value in readable[0].items() if isinstance(value, np.ndarray)]
    return {
        "seconds": sum(piece["seconds"] for piece in readable),
        "has_sound": any(piece["has_sound"] for piece in readable),
        "decoded_share": sum(piece["decoded_share"] for piece in readable) / len(pieces),
        **{key: np.concatenate([piece[key] for piece in readable]) for key in timelines},
    }


def whole_timelines(embedder: "Embedder", sources: list[Source]) -> Iterator[Record]:
    videos: Iterator[Sequence[Source | Unreadable]] = (
        [seconds] if isinstance(seconds, Unreadable) else pieces_of(source, seconds)
        for source, seconds in zip(sources, embedder.durations(sources), strict=True)
    )
    listed, to_embed = tee(videos)
    records = embedder.embed(
        lambda p: p if isinstance(p, Unreadable) else embedder.load(p),
        chain.from_iterable(to_embed),
        lambda p: None if isinstance(p, Unreadable) else p,
    )
    return (joined(list(islice(records, len(pieces)))) for pieces in listed)
