"""Extraction for the commands: hash each clip, and compute the features that the user's cache lacks."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from itertools import batched, compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from avlearn.config.schema import Compute, DatasetFiles
from avlearn.datasets.clip import Clip
from avlearn.datasets.contents import hash_files
from avlearn.datasets.index import Index
from avlearn.datasets.listing import Stamp, stamp
from avlearn.datasets.unlabelled import why_no_clip
from avlearn.extractors.backbone import Backbone
from avlearn.media.grid import DECODE_VERSION, REVISION, Record, Source, Unreadable
from avlearn.store.batch import FLUSH_BYTES, FLUSH_SECONDS
from avlearn.store.cache import Cache
from avlearn.threads import map_ahead, thread_pool, usable_cores

if TYPE_CHECKING:  # a command that finds everything in the cache need not wait for it
    from avlearn.extractors.embed import Embedder
    from avlearn.footage.probe import Probes

LENGTH = f"length-v{DECODE_VERSION}"  # kept like a backbone's features, since finding it means reading the video
CLIPS_AT_ONCE = 512


class Hashed(NamedTuple):
    """A video or a part of one, with its file's digest and its state when that was taken."""

    source: Source
    content: str = ""  # empty if the file could not be read
    stamp: Stamp | None = None

    @property
    def id(self) -> str:
        """The clip's id in the cache.

        It always carries the decoder's latest revision, because finding the revision that a clip needs would mean
        opening it.
        """
        return Clip("", "", start=self.source.start, end=self.source.end, content=self.content, revision=REVISION).id


class _Unsaved:
    """New records of some products, which are saved a batch at a time."""

    def __init__(self, cache: Cache, products: list[str], timelines: list[str]) -> None:
        self._cache, self._products, self._timelines = cache, products, timelines
        self._records, self._note, self._bytes, self._since = dict[str, Record](), dict[str, Any](), 0, time.monotonic()

    def add(self, clip: Hashed, record: Record, note: dict[str, Any]) -> None:
        """Errors are not kept, nor is what was read from a file that has changed since its digest was taken."""
        if note != self._note:  # a batch has one precision
            self.save()
        if clip.content and "error" not in record and _is_unchanged(clip):
            self._records[clip.id], self._note = record, note
            self._bytes += sum(getattr(value, "nbytes", 0) for value in record.values())
        if self._bytes > FLUSH_BYTES or time.monotonic() - self._since > FLUSH_SECONDS:
            self.save()

    def save(self) -> None:
        records, self._records, self._bytes, self._since = self._records, {}, 0, time.monotonic()
        if records:
            self._cache.write(records, self._products, self._timelines, self._note)


def _is_unchanged(clip: Hashed) -> bool:
    with suppress(OSError):
        return stamp(clip.source.path) == clip.stamp
    return False


class CachedExtraction:
    """A context manager. It starts decoders and networks only when the cache lacks something."""

    def __init__(self, compute: Compute, threads: int | None) -> None:
        self._compute, self._threads, self._cache = compute, threads or usable_cores(), Cache()
        self.device = compute.device
        self._stack, self._lengths = ExitStack(), _Unsaved(self._cache, [LENGTH], [])
        self._embedders: dict[tuple[str, ...], tuple[Embedder, _Unsaved]] = {}
        self.precisions: dict[str, set[str]] = defaultdict(set)  # by backbone id, of the features given so far
        self.disk_errors: dict[str, OSError] = {}  # by path; unlike damage, these may be temporary

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with self._stack:
            # If a program leaves predictions unfinished, this runs at exit, when Zarr's thread has already ended.
            for unsaved in [self._lengths, *(own for _, own in self._embedders.values())] * (not sys.is_finalizing()):
                unsaved.save()

    @cached_property
    def probes(self) -> "Probes":
        """They include those of every clip that `index` has listed."""
        from avlearn.footage.probe import Probes

        return Probes(self._cache.fingerprints)

    def index(self, files: DatasetFiles, known: Collection[str]) -> Index:
        """The clip table of a lesson for a model that knows these classes."""
        from avlearn.datasets.indexing import build_index

        digests = self._cache.digests(files.folder.resolve())
        index = build_index(files, digests, self._threads, self.probes, teaching=known)
        self._cache.trim()
        return index

    def hashed(self, sources: list[Source]) -> list[Hashed]:
        stamps: dict[Path, dict[str, Stamp]] = defaultdict(dict)
        paths = [Path(source.path).absolute() for source in sources]
        for path in paths:
            with suppress(OSError, ValueError):  # decoding it gives the reason
                stamps[path.parent] |= {path.name: found} if (found := stamp(path)) else {}
        contents: dict[Path, dict[str, str]] = defaultdict(dict)
        for root, own in stamps.items():
            with suppress(OSError):
                contents[root] = hash_files(root, own, self._cache.digests(root), self._threads, wary=True)
        return [
            Hashed(source, contents[path.parent].get(path.name, ""), stamps[path.parent].get(path.name))
            for source, path in zip(sources, paths, strict=True)
        ]

    def lengths(self, videos: list[Hashed]) -> list[float | Unreadable]:
        """In seconds, or why there is no video to read."""
        problems = [None if video.content else why_no_clip(video.source.path) for video in videos]
        measured = iter(
            self._lengths_of([video for video, problem in zip(videos, problems, strict=True) if not problem])
        )
        return [problem or next(measured) for problem in problems]

    def _lengths_of(self, videos: list[Hashed]) -> list[float | Unreadable]:
        held, _ = self._cache.read([video.id for video in videos], LENGTH)
        lengths: dict[str, Any] = {key: float(record[LENGTH]) for key, record in held.items()}
        new = [video for video in videos if video.id not in lengths]
        measured = dict(zip(new, self._measure(new), strict=True)) if new else {}
        for video, seconds in measured.items():
            self._lengths.add(video, seconds.facts() if isinstance(seconds, Unreadable) else {LENGTH: seconds}, {})
        return [measured[video] if video in measured else lengths[video.id] for video in videos]

    @cached_property
    def _measure(self) -> Callable[[list[Hashed]], Iterator[float | Unreadable]]:
        from avlearn.media.decoder import Decoder

        pool = self._stack.enter_context(thread_pool(self._threads))
        decoder = self._stack.enter_context(Decoder({}, self._threads))  # closed first, which ends the pool's calls
        return partial(map_ahead, pool, partial(self._trying, decoder.duration), ahead=4 * self._threads)

    def _trying[T](self, read: Callable[[Source], T], clip: Hashed) -> T | Unreadable:
        try:
            return read(clip.source)
        except ChildProcessError:
            raise
        except OSError as error:
            return Unreadable(self.disk_errors.setdefault(clip.source.path, error).strerror)

    def features(
        self, clips: list[Hashed], backbones: list[Backbone], precisions: dict[str, list[str]]
    ) -> Iterator[Record]:
        """A record for each clip, in order. `precisions` are those of the features that they must agree with."""
        for block in batched(clips, CLIPS_AT_ONCE):
            ids, held = [clip.id for clip in block], dict[str, dict[str, Record]]()
            for b in backbones:
                held[b.id], own = self._cache.read(ids, b.id, b.choice.timeline, precisions.get(b.id) == ["float32"])
                self.precisions[b.id] |= own
            lacking = [b for b in backbones if not held[b.id].keys() >= set(ids)]
            is_new = [any(key not in held[b.id] for b in lacking) for key in ids]
            fresh = self._extract(list(compress(block, is_new)), lacking, precisions)
            for key, new in zip(ids, is_new, strict=True):
                parts = [*(own.get(key, {}) for own in held.values()), next(fresh) if new else {}]
                yield {name: value for part in parts for name, value in part.items()}

    def _extract(
        self, clips: list[Hashed], backbones: list[Backbone], precisions: dict[str, list[str]]
    ) -> Iterator[Record]:
        from avlearn.extractors.embed import Embedder

        if (key := tuple(b.id for b in backbones)) not in self._embedders:
            made = Embedder(backbones, self._compute.weights_folder, self._compute.device, self._threads, precisions)
            timelines = [b.id for b in backbones if b.choice.timeline]
            self._embedders[key] = self._stack.enter_context(made), _Unsaved(self._cache, list(key), timelines)
        embedder, unsaved = self._embedders[key]

        records = embedder.embed(partial(self._trying, embedder.load), clips, lambda clip: clip.source)
        for clip, record in zip(clips, records, strict=True):
            unsaved.add(clip, record, note := embedder.precision())
            for product, entries in note.items() if "error" not in record else []:
                self.precisions[product] |= {entry["precision"] for entry in entries}
            yield record
