"""The moments of the videos that a path stands for, extracting only what has changed since the last search."""

import os
import stat
from collections.abc import Iterator
from itertools import batched, chain, islice, pairwise
from pathlib import Path

import numpy as np

from avlearn.config.schema import Compute
from avlearn.datasets.listing import stamp
from avlearn.datasets.unlabelled import sources_in
from avlearn.extraction.windows import USUAL_SECONDS, equal_windows
from avlearn.extractors.backbone import Backbone
from avlearn.forecast import forecast
from avlearn.hashing import digest
from avlearn.media.grid import REVISION, SNIPPETS, Record, Source, Unreadable
from avlearn.progress import progress
from avlearn.store.moments import Entry, Moments
from avlearn.user_cache import private_store
from avlearn.vectors import unit

VERSION = 1  # raise it when a change alters which moments a video has
VIDEOS_AT_ONCE = 512


def _key(source: Source, prefix: str) -> str:
    try:
        status = os.stat(source.path)  # noqa: PTH116 (a Path for each file would double the time)
        state = stamp(source.path) if stat.S_ISDIR(status.st_mode) else status.st_size
    except (OSError, ValueError):  # extracting gives the reason
        return ""
    name = source.path.removeprefix(prefix)
    return f"{name} {source.start} {source.end} {state} {status.st_mtime_ns} {status.st_ctime_ns}"


def index_file(given: Path, backbone: Backbone) -> Path:
    return private_store() / "moments" / digest(VERSION, REVISION, str(given.absolute()), backbone.id)


def listed_videos(given: Path) -> tuple[list[Source], list[str]]:
    """With a key for each, which changes whenever its file does."""
    sources, prefix = list(sources_in([given])), str(given)
    return sources, [_key(source, prefix) for source in sources]


def moments_in(given: Path, backbone: Backbone, compute: Compute, threads: int | None) -> tuple[list[Source], Moments]:
    """The videos, and moments with an entry for each."""
    (sources, keys), known = listed_videos(given), Moments.load(file := index_file(given, backbone))
    if keys == [entry.key for entry in known.entries] and all(keys):
        return sources, known
    numbers = {entry.key: number for number, entry in enumerate(known.entries) if entry.key}
    new = [(source, key) for source, key in zip(sources, keys, strict=True) if key not in numbers]
    found = forecast(_extracted(new, backbone, compute, threads), len(new), "videos", compute.device)
    everything = Moments.joined([known, *progress(found, "reading", "video", len(new))])
    following = iter(range(len(known.entries), len(everything.entries)))
    moments = everything.chosen([numbers[key] if key in numbers else next(following) for key in keys])
    moments.save(file)
    from avlearn.store.cache import Cache  # a search that finds nothing changed need not wait for Zarr

    Cache().trim()
    return sources, moments


def _extracted(
    new: list[tuple[Source, str]], backbone: Backbone, compute: Compute, threads: int | None
) -> Iterator[Moments]:
    if not new:
        return
    from avlearn.extraction.cached import CachedExtraction

    with CachedExtraction(compute, threads) as extraction:
        for block in batched(new, VIDEOS_AT_ONCE):
            videos = extraction.hashed([source for source, _ in block])
            lengths = extraction.lengths(videos)
            windows = [
                [] if isinstance(seconds, Unreadable) else equal_windows(video.source, seconds, USUAL_SECONDS)
                for video, seconds in zip(videos, lengths, strict=True)
            ]
            parts = ([v._replace(source=each) for each in own] for v, own in zip(videos, windows, strict=True))
            records = extraction.features(list(chain.from_iterable(parts)), [backbone], {})
            for (source, key), video, seconds, own in zip(block, videos, lengths, windows, strict=True):
                spans, vectors, error = _moments(own, islice(records, len(own)), backbone)
                # A disk's error may pass, so that video is tried again next time.
                key = "" if source.path in extraction.disk_errors else key
                entry = Entry(key, video.id, len(spans), str(seconds) if isinstance(seconds, Unreadable) else error)
                yield Moments([entry], np.array(spans), np.array(vectors, np.float16))


def _moments(
    windows: list[Source], records: Iterator[Record], backbone: Backbone
) -> tuple[list[tuple[float, float]], list[np.ndarray], str]:
    """A short video is one moment. A long one has a moment for each frame that the backbone saw."""
    spans, vectors, error = list[tuple[float, float]](), list[np.ndarray](), ""
    for window, record in zip(windows, records, strict=True):
        error = record.get("error", error)
        if "error" in record or (backbone.modality == "sound" and not record["has_sound"]):
            continue
        snippets, end = unit(record[backbone.id].astype(np.float32)), window.end or window.start + record["seconds"]
        changes = np.flatnonzero((snippets[1:] != snippets[:-1]).any(1) & (len(windows) > 1)) + 1
        times = np.linspace(window.start, end, SNIPPETS + 1)[[0, *changes, SNIPPETS]].tolist()
        spans += pairwise(times)
        vectors += [unit(part.mean(0)) for part in np.split(snippets, changes)]
    return spans, vectors, error
