"""The clip table: every clip with its content digest and its split."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import SPLITS, Clip
from avlearn.datasets.listing import Stamp, list_dataset
from avlearn.datasets.splits import find_leaks, make_split
from avlearn.files import read_json, write_json
from avlearn.hashing import file_sha256
from avlearn.progress import progress
from avlearn.threads import map_ahead, thread_pool

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Index:
    root: str
    clips: list[Clip]  # by split, label and id: a class is one slice, and renaming files moves nothing
    skipped: dict[str, str]  # clip name: reason
    stamps: dict[str, Stamp]

    def save(self, path: Path) -> None:
        write_json(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = read_json(path)
        return cls(**saved | {"clips": [Clip(*row) for row in saved["clips"]]})


def build_index(files: DatasetFiles, hash_cache: Path, threads: int = 1) -> Index:
    listing = list_dataset(files)
    root = files.folder.resolve()
    contents = hash_files(root, listing.stamps, hash_cache, threads)
    skipped = {clip.name: "the file is missing" for clip in listing.missing}
    # Empty files are all alike, which is no reason to tie their classes together in the split.
    skipped |= {clip.name: "the file is empty" for clip in listing.clips if not listing.stamps[clip.path][0]}
    clips = [clip._replace(content=contents[clip.path]) for clip in listing.clips if clip.name not in skipped]

    if files.split.ignore_given or not any(clip.split for clip in clips):
        clips = make_split(clips, files.split)
    else:
        leaks = find_leaks(clips)
        skipped |= {clip.name: reason for clip, reason in leaks.items()}
        clips = [clip for clip in clips if clip not in leaks]
    clips.sort(key=lambda clip: (SPLITS.index(clip.split), clip.label, clip.id, clip.path))

    log.info("%d clips in %d classes", len(clips), len({clip.label for clip in clips}))
    if skipped:
        log.warning("%d listed clips are left out, such as %s: %s", len(skipped), *next(iter(skipped.items())))
    return Index(str(root), clips, skipped, listing.stamps)


def hash_files(root: Path, stamps: dict[str, Stamp], cache: Path | None, threads: int) -> dict[str, str]:
    """Each file's digest, reading only the files whose path, size or time is new."""
    saved = read_json(cache).get(str(root), {}) if cache and cache.exists() else {}
    known = {path: saved[path] for path, stamp in stamps.items() if saved.get(path, [])[:2] == list(stamp)}
    unread = [path for path in stamps if path not in known]
    try:
        with thread_pool(threads) as pool:
            hashes = map_ahead(pool, lambda path: file_sha256(root / path), unread, ahead=4 * threads)
            for path, sha256 in zip(unread, progress(hashes, "hashing", "file", len(unread)), strict=True):
                known[path] = [*stamps[path], sha256[:24]]
    finally:
        if cache:
            write_json(cache, {str(root): known})
    return {path: entry[2] for path, entry in known.items()}
