"""Features at a fixed rate over videos of any length, which are decoded and embedded 10 s at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, tee
from typing import NamedTuple

import numpy as np

from avlearn.extractors.embed import Embedder, Record
from avlearn.media.grid import SNIPPETS, DecodedClip, Source, Unreadable

# A shorter remainder holds no frame of its own.
SHORTEST_PIECE = 0.25


class _Piece(NamedTuple):
    video: int
    source: Source | Unreadable


def _cut(videos: Iterable[tuple[Source, float | Unreadable]]) -> Iterator[_Piece]:
    for number, (source, seconds) in enumerate(videos):
        if isinstance(seconds, Unreadable):
            yield _Piece(number, seconds)
            continue
        for k in range(max(1, math.ceil((seconds - SHORTEST_PIECE) / SNIPPETS))):
            start, end = (source.start + min(n * SNIPPETS, seconds) for n in (k, k + 1))
            yield _Piece(number, Source(source.path, start, end, is_piece=True))


def embed_pieces(
    embedder: Embedder,
    load: Callable[[Source], DecodedClip | Unreadable],
    videos: Iterable[tuple[Source, float | Unreadable]],
) -> Iterator[Iterator[Record]]:
    """For each video, given with its duration, the records of its pieces."""

    def load_piece(piece: _Piece) -> DecodedClip | Unreadable:
        return piece.source if isinstance(piece.source, Unreadable) else load(piece.source)

    pieces, to_embed = tee(_cut(videos))
    for _, own in groupby(zip(embedder.embed(load_piece, to_embed), pieces, strict=True), lambda pair: pair[1].video):
        yield (record for record, _ in own)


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


def whole_timelines(embedder: Embedder, sources: list[Source]) -> Iterator[Record]:
    videos = zip(sources, embedder.durations(sources), strict=True)
    return (joined(list(pieces)) for pieces in embed_pieces(embedder, embedder.load, videos))
