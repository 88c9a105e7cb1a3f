"""Digests of a dataset's files, read once for as long as their size and time stay the same."""

import hashlib
import io
import os
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np

from avlearn.datasets.archives import find_member
from avlearn.datasets.listing import Stamp, frame_stamps
from avlearn.files import read_json, write_json
from avlearn.hashing import derive_seed, digest, file_sha256
from avlearn.media.grid import Unreadable
from avlearn.progress import progress
from avlearn.threads import map_ahead, thread_pool

FILES_A_TASK, SAVE_SECONDS = 16, 60


def _saved(root: Path, file: Path) -> dict[str, list[Any]]:
    """By path: the file's size and time when it was read, and its digest."""
    with suppress(FileNotFoundError):
        return dict(read_json(file).get(str(root), {}))
    return {}


def _known(root: Path, stamps: dict[str, Stamp], cache: Path | None) -> dict[str, list[Any]]:
    """The digests that are already known, from this dataset's cache or that of another with the same root."""
    known: dict[str, list[Any]] = {}
    for file in dict.fromkeys([cache, *cache.parent.glob("[!.]*.json")]) if cache else []:
        if len(known) < len(stamps):
            saved = _saved(root, file).items()
            known |= {path: entry for path, entry in saved if tuple(entry[:2]) == stamps.get(path, ())[:2]}
    return known


def _frames_digest(folder: Path) -> str:
    """Of the frames' content and order, and not of any name."""
    return digest("frames", [file_sha256(folder / name) for name in frame_stamps(folder)])


def _member_digest(path: str, read: Callable[[], np.ndarray]) -> str:
    """That of the `.npy` file which it would be. One that cannot be read is reported when it is imported."""
    try:
        np.save(file := io.BytesIO(), read())
    except Unreadable as reason:
        return digest(path, str(reason))
    return hashlib.sha256(file.getbuffer()).hexdigest()


def unhashed(root: Path, stamps: dict[str, Stamp], cache: Path) -> set[str]:
    return stamps.keys() - _known(root, stamps, cache).keys()


def hash_files(
    root: Path, stamps: dict[str, Stamp], cache: Path | None, threads: int, wary: bool = False
) -> dict[str, str]:
    """Digests, reading only the files whose path, size or time is new. Empty and forbidden files have none.

    `wary` also goes by the time of the last change of any kind, which a copy cannot preserve.
    """
    if wary:
        stamps = {
            path: (size, derive_seed(written, (root / path).stat().st_ctime_ns), mode)
            for path, (size, written, mode) in stamps.items()
        }
    known = _known(root, stamps, cache)
    unread = [path for path, stamp in stamps.items() if path not in known and stamp[0]]

    def hashed(paths: tuple[str, ...]) -> list[tuple[str, str]]:
        found = []
        for path in paths:
            with suppress(PermissionError):
                read = _frames_digest if stat.S_ISDIR(stamps[path][2]) else file_sha256
                member = find_member(os.path.join(root, path))  # noqa: PTH118 (a Path would drop its double slash)
                found.append((path, _member_digest(path, member[2]) if member else read(root / path)))
        return found

    def save() -> float:
        if cache and (unread or not cache.exists()):
            others = {path: entry for path, entry in _saved(root, cache).items() if path not in stamps}
            write_json(cache, {str(root): {p: entry for p, entry in others.items() if (root / p).exists()} | known})
        return time.monotonic()

    try:
        with thread_pool(threads) as pool:
            tasks = batched(unread, min(FILES_A_TASK, 1 + len(unread) // 1000))
            last_saved, found = time.monotonic(), map_ahead(pool, hashed, tasks, 4 * threads)
            for path, sha256 in progress(chain.from_iterable(found), "hashing", "file", len(unread)):
                known[path] = [*stamps[path][:2], sha256[:24]]
                if time.monotonic() - last_saved > SAVE_SECONDS:
                    last_saved = save()
    finally:
        save()
    return {path: entry[2] for path, entry in known.items()}
