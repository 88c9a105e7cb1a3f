"""The clip table: every clip with its content digest and its split."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import SPLITS, Clip
from avlearn.datasets.contents import hash_files
from avlearn.datasets.listing import Stamp, list_dataset
from avlearn.datasets.splits import find_duplicates, find_leaks, make_split
from avlearn.files import read_json, write_json
from avlearn.hashing import digest

log = logging.getLogger(__name__)

Cause = Literal["missing", "unreadable", "duplicate", "leak"]


class LeftOut(NamedTuple):
    name: str
    label: str
    cause: Cause
    reason: str


@dataclass(frozen=True)
class Index:
    root: str
    clips: list[Clip]  # by split, label and id: a class is one slice, and renaming files moves nothing
    left_out: list[LeftOut]
    stamps: dict[str, Stamp]
    arrays: dict[str, list[str]]  # for `npy` datasets, the files of each clip's path

    @property
    def skipped(self) -> dict[str, str]:
        return {entry.name: entry.reason for entry in self.left_out}

    def files(self, clip: Clip) -> list[tuple[str, Stamp]]:
        """Where the clip's video or arrays are, and their state when they were hashed."""
        root = self.root.rstrip("/")
        own = self.arrays.get(clip.path, [clip.path])
        return [(file if file.startswith("/") else f"{root}/{file}", self.stamps[file]) for file in own]

    def save(self, path: Path) -> None:
        write_json(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = read_json(path)
        rows = {
            "clips": [Clip(*row) for row in saved["clips"]],
            "left_out": [LeftOut(*row) for row in saved["left_out"]],
        }
        return cls(**saved | rows)


def build_index(files: DatasetFiles, hash_cache: Path | None, threads: int = 1) -> Index:
    listing = list_dataset(files)
    root = files.folder.resolve()
    contents = hash_files(root, listing.stamps, hash_cache, threads)
    left_out = [LeftOut(clip.name, clip.label, "missing", "the file is missing") for clip in listing.missing]
    clips = []
    for clip in listing.clips:
        own = listing.arrays.get(clip.path, [clip.path])
        if unread := [file for file in own if file not in contents]:
            reason = "there is no permission to read it" if listing.stamps[unread[0]][0] else "the file is empty"
            left_out.append(LeftOut(clip.name, clip.label, "unreadable", reason))
        elif files.npy:
            clips.append(clip._replace(content=digest(files.imported, [contents[file] for file in own])))
        else:
            clips.append(clip._replace(content=contents[clip.path]))

    def without(removed: dict[int, str], cause: Cause) -> list[Clip]:
        left_out.extend(LeftOut(clips[k].name, clips[k].label, cause, reason) for k, reason in removed.items())
        return [clip for k, clip in enumerate(clips) if k not in removed]

    if files.split.ignore_given or not any(clip.split for clip in clips):
        clips = make_split(clips, files.split)
    else:
        clips = without(find_leaks(clips), "leak")
    clips.sort(key=lambda clip: (SPLITS.index(clip.split), clip.label, clip.id, clip.path))
    clips = without(find_duplicates(clips), "duplicate")

    log.info("%d clips in %d classes", len(clips), len({clip.label for clip in clips}))
    if left_out:
        log.warning("%d listed clips are left out, such as %s: %s", len(left_out), left_out[0].name, left_out[0].reason)
    return Index(str(root), clips, left_out, listing.stamps, listing.arrays)
