"""The clip table: every clip with its content digest and its split."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Self

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import SPLITS, Clip
from avlearn.datasets.contents import hash_files
from avlearn.datasets.listing import Stamp, list_dataset
from avlearn.datasets.splits import find_duplicates, find_leaks, make_split, without_related_validation
from avlearn.files import read_json, write_json
from avlearn.hashing import digest

log = logging.getLogger(__name__)

Cause = Literal["missing", "unreadable", "duplicate", "leak"]
OWN_LAYOUTS = ("folders", "table")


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
    kin: list[tuple[str, str, str]] = field(default_factory=list)  # two clips' names, and what they have in common
    passed_over: dict[str, str] = field(default_factory=dict)  # as in the listing
    notes: list[str] = field(default_factory=list)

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


def build_index(files: DatasetFiles, hash_cache: Path | None, threads: int = 1, probes: Path | None = None) -> Index:
    """`hash_cache` and `probes` keep what was learnt of each file for the next time."""
    from avlearn.datasets.kinship import (
        EVIDENCE,
        Likeness,
        find_kin,
    )  # most jobs only read an index, and decode nothing

    listing = list_dataset(files)
    for remark in listing.remarks:
        log.info("%s", remark)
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

    if files.split.ignore_given:
        clips = [clip._replace(split="") for clip in clips]
    clips, kin = (clips, []) if files.npy else find_kin(clips, root, listing.stamps, probes, threads)
    if not any(clip.split for clip in clips):
        clips = make_split(clips, files.split)
    else:
        # A published split stays as it is, so that figures can be compared with others'.
        copies = [pair[:2] for pair in kin if pair.likeness == Likeness.SAME_FOOTAGE and files.layout in OWN_LAYOUTS]
        if files.layout == "liris":  # whose lists name no validation clips
            clips = without_related_validation(clips)
        clips = without(find_leaks(clips, copies), "leak")
    clips.sort(key=lambda clip: (SPLITS.index(clip.split), clip.label, clip.id, clip.path))
    clips = without(find_duplicates(clips), "duplicate")

    log.info("%d clips in %d classes", len(clips), len({clip.label for clip in clips}))
    if left_out:
        log.warning("%d listed clips are left out, such as %s: %s", len(left_out), left_out[0].name, left_out[0].reason)
    names = {clip.name for clip in clips}
    pairs = [(a.name, b.name, EVIDENCE[likeness]) for a, b, likeness in kin if a.name in names and b.name in names]
    if pairs:
        log.info("%d clips share footage or a scene with another", len({name for pair in pairs for name in pair[:2]}))
    return Index(
        str(root),
        clips,
        left_out,
        listing.stamps,
        listing.arrays,
        sorted(set(pairs)),
        listing.passed_over,
        listing.notes,
    )
