"""Looking once at each clip, for its fingerprint and for the revision of the decoder that it needs."""

import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from avlearn.files import write_bytes
from avlearn.footage.fingerprint import FINGERPRINT_VERSION, HEAD_TICKS, Fingerprint, fingerprint
from avlearn.footage.sketches import sketch
from avlearn.hashing import digest
from avlearn.media.glimpses import glimpses
from avlearn.media.grid import DECODE_VERSION, FPS, Source, Unreadable
from avlearn.media.revision import revision

SAVE_SECONDS, SAVE_CLIPS = 60, 2000


class Probe(NamedTuple):
    revision: int
    fingerprint: Fingerprint


def probe(source: Source) -> Probe:
    """Look at one clip. An unreadable one gets a fingerprint that matches nothing, and extraction reports it later."""
    needed, found = 0, Fingerprint.empty()
    with suppress(Unreadable):
        needed = revision(source)
        found = fingerprint(*glimpses(source, HEAD_TICKS / FPS))
    return Probe(needed, found)


class _Place(NamedTuple):
    file: Any
    revision: int
    spans: list[list[int]]  # the clip's rows in each of the file's arrays


class Probes(Mapping[str, Probe]):
    """By clip id. With a folder, they are kept there in files that never change, and read as they are needed."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder and folder / f"v{DECODE_VERSION}.{FINGERPRINT_VERSION}"
        self._saved, self._unsaved, self._saved_at = dict[str, _Place](), dict[str, Probe](), time.monotonic()
        for path in sorted(self._folder.glob("[!.]*.safetensors")) if self._folder else []:
            with suppress(SafetensorError, FileNotFoundError):  # its clips are looked at again
                self._open(path)

    def _open(self, path: Path) -> None:
        file = safe_open(path, "np")
        self._saved |= {key: _Place(file, *entry) for key, entry in json.loads(file.metadata()["clips"]).items()}

    def __getitem__(self, key: str) -> Probe:
        if key in self._unsaved:
            return self._unsaved[key]
        file, needed, spans = self._saved[key]
        parts = zip(Fingerprint._fields, spans, Fingerprint.empty(), strict=True)
        return Probe(needed, Fingerprint(*(file.get_slice(n)[a:b] if a < b else none for n, (a, b), none in parts)))

    def __contains__(self, key: object) -> bool:
        return key in self._saved or key in self._unsaved

    def __iter__(self) -> Iterator[str]:
        return iter([*self._saved, *self._unsaved])

    def __len__(self) -> int:
        return len(self._saved) + len(self._unsaved)

    def add(self, key: str, found: Probe) -> None:
        self._unsaved[key] = found
        if len(self._unsaved) >= SAVE_CLIPS or time.monotonic() - self._saved_at > SAVE_SECONDS:
            self.save()

    def save(self) -> None:
        if not (self._folder and self._unsaved):
            return
        prints = [each.fingerprint for each in self._unsaved.values()]
        ends = np.cumsum([[0] * len(Fingerprint._fields), *(list(map(len, each)) for each in prints)], axis=0)
        spans = np.stack([ends[:-1], ends[1:]], axis=2).tolist()
        clips = {key: (each.revision, own) for (key, each), own in zip(self._unsaved.items(), spans, strict=True)}
        # safetensors writes an array's memory as it lies, whatever its order.
        joined = (np.ascontiguousarray(np.concatenate(parts)) for parts in zip(*prints, strict=True))
        arrays = dict(zip(Fingerprint._fields, joined, strict=True))
        path = self._folder / f"{digest(list(clips))}.safetensors"
        write_bytes(path, save(arrays, {"clips": json.dumps(clips)}))
        with suppress(FileNotFoundError):  # a full cache may drop it at once
            self._open(path)
            self._unsaved = {}
        self._saved_at = time.monotonic()


class Fingerprints(Sequence[Fingerprint]):
    """Some clips' fingerprints by position. A large dataset's do not fit in memory together."""

    def __init__(self, probes: Probes, keys: list[str]) -> None:
        self._probes, self._keys = probes, keys

    def __getitem__(self, position: Any) -> Any:
        return self._probes[self._keys[position]].fingerprint

    def __len__(self) -> int:
        return len(self._keys)


def sketches_of(probes: Probes, keys: Iterable[str]) -> dict[str, np.ndarray]:
    """Of those clips that have been looked at."""
    return {key: sketch(probes[key].fingerprint) for key in keys if key in probes}
