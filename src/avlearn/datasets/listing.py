"""A dataset's clips and the state of their files, read without opening any video."""

import errno
import hashlib
import marshal
import os
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.archives import find_member
from avlearn.datasets.arrays import match_arrays
from avlearn.datasets.clip import Clip, printable
from avlearn.datasets.layouts import survey
from avlearn.datasets.videos import VIDEOS, frames_in, say_passed_over, suffix
from avlearn.errors import UserError, unknown
from avlearn.hashing import derive_seed, digest

Stamp = tuple[int, int, int]
ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)


def stamp(path: str | os.PathLike[str]) -> Stamp | None:
    """A file's size, time of change and permissions, or the like for a folder of frames. None for all else."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path per file doubles the time of a large listing)
    except OSError as error:
        if error.errno == errno.ENOTDIR and (member := find_member(os.fspath(path))) and (whole := stamp(member[0])):
            return (-(-whole[0] // member[1]), *whole[1:])  # its share of the archive's size
        if error.errno in ABSENT:
            return None
        raise
    if stat.S_ISDIR(status.st_mode):
        return _stamp_of_frames(path, status.st_mode)
    return (status.st_size, status.st_mtime_ns, status.st_mode) if stat.S_ISREG(status.st_mode) else None


def check_unchanged(path: str, indexed: Stamp) -> None:
    """Raise if a file has changed since it was hashed, so that nothing is stored under its old content's digest."""
    if stamp(path) != tuple(indexed):
        raise UserError(f"{path} changed while it was being read. Run the command again.")


def frame_stamps(folder: str | os.PathLike[str]) -> dict[str, Stamp]:
    """By name and in order, those of a folder's frames that exist."""
    return {name: found for name in frames_in(folder) if (found := stamp(f"{folder}/{name}"))}


def _stamp_of_frames(folder: str | os.PathLike[str], mode: int) -> Stamp | None:
    """A folder's own time misses a frame that is written over, so a digest of the frames' stamps takes its place."""
    frames = frame_stamps(folder)
    return (sum(size for size, _, _ in frames.values()), derive_seed(frames), mode) if frames else None


@dataclass(frozen=True)
class Listing:
    clips: list[Clip]
    missing: list[Clip]
    stamps: dict[str, Stamp]  # by file
    arrays: dict[str, list[str]]  # for `npy` datasets, the files of each clip's path
    passed_over: dict[str, str]  # by path, why the `folders` layout took something for no clip
    notes: list[str]  # what the layout inferred

    @property
    def remarks(self) -> list[str]:
        """What to tell the user about how the files were read."""
        return self.notes + ([say_passed_over(self.passed_over)] if self.passed_over else [])

    @property
    def fingerprint(self) -> str:
        """Changes whenever a clip is added, removed, relabelled or written to, or another file is passed over."""
        # Version 2 of marshal writes equal values alike, and is several times quicker than JSON.
        rows = [list(map(tuple, self.clips)), list(map(tuple, self.missing)), self.stamps, self.passed_over]
        return hashlib.sha256(marshal.dumps(rows, 2)).hexdigest()


def files_at(path: Path) -> DatasetFiles:
    """What a path that a user gives stands for: a clip table, a folder that has `clips.csv`, or class folders."""
    if path.is_file() and suffix(path.name) in VIDEOS:
        raise UserError(f"{path} is one video. Give a folder with a subfolder for each class, or a clip table.")
    table = path if path.is_file() else min(path.glob("[cC][lL][iI][pP][sS].[cC][sS][vV]"), default=None)
    if not table:
        return DatasetFiles(root=str(path), layout="folders")
    return DatasetFiles(root=str(table.parent), layout="table", table=table.name)


def list_dataset(files: DatasetFiles, known: Collection[str] = ()) -> Listing:
    """`known` names the classes of a model that is to learn more."""
    surveyed = survey(files, known)
    listed = _one_spelling(surveyed.clips)
    root, arrays = f"{files.folder}{os.sep}", match_arrays(files, listed) if files.npy else {}
    wanted = (file for own in arrays.values() for file in own) if arrays else (clip.path for clip in listed)
    stamps = {file: found for file in wanted if (found := stamp(file if file.startswith("/") else root + file))}
    present = {path for path, own in arrays.items() if all(file in stamps for file in own)} if arrays else stamps
    if not present:
        first = listed and arrays.get(listed[0].path, [listed[0].path])
        example = (
            f" The first one listed would be {' and '.join(str(files.folder / f) for f in first)}." if first else ""
        )
        example += f" {say_passed_over(surveyed.passed_over)}" if surveyed.passed_over else ""
        raise UserError(f"No {'arrays' if files.npy else 'videos'} were found in {files.folder}.{example}")
    if files.classes:
        chosen = choose_classes({clip.label for clip in listed if clip.path in present}, files)
        listed = [clip for clip in listed if clip.label in chosen]
    clips = [clip for clip in listed if clip.path in present]
    missing = [clip for clip in listed if clip.path not in present]
    if files.clips_per_class:
        clips = _choose_clips(clips, files)
    if files.classes or files.clips_per_class:
        stamps = {file: stamps[file] for clip in clips for file in arrays.get(clip.path, [clip.path])}
    return Listing(clips, missing, stamps, arrays, surveyed.passed_over, surveyed.notes)


def _one_spelling(clips: list[Clip]) -> list[Clip]:
    """Compose accents, which macOS stores apart."""
    composed = {label: unicodedata.normalize("NFC", printable(label)) for label in {clip.label for clip in clips}}
    check_spellings(set(composed.values()))
    return [c if composed[c.label] == c.label else c._replace(label=composed[c.label]) for c in clips]


def check_spellings(labels: set[str]) -> None:
    spellings: dict[str, str] = {}
    for label in sorted(labels):
        plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
        other = spellings.setdefault(plain.removesuffix("."), label)
        if other != label:
            raise UserError(
                f"The labels '{other}' and '{label}' differ only in letter case, width, spacing or a final point. "
                "Spell them alike if they are one class, or rename one if they are two."
            )


def choose_classes(labels: set[str], files: DatasetFiles) -> set[str]:
    """Those that are listed, or a seeded choice in which a smaller count gives a subset of a larger one."""
    if isinstance(files.classes, list):
        if absent := [label for label in files.classes if label not in labels]:
            problem = unknown("class", absent[0], sorted(labels))
            raise UserError(f"classes: {files.folder} has no clips of {len(absent)} of them. For one, {problem}")
        return set(files.classes)
    if len(labels) < (files.classes or 0):
        raise UserError(f"{files.classes} classes are wanted, but {files.folder} has videos of {len(labels)}.")
    return set(sorted(labels, key=lambda label: digest(files.split.seed, label))[: files.classes])


def _choose_clips(clips: list[Clip], files: DatasetFiles) -> list[Clip]:
    by_label = defaultdict(list)
    for clip in sorted(clips, key=lambda clip: digest(files.split.seed, clip.group or clip.name)):
        by_label[clip.label].append(clip)
    return [clip for own in by_label.values() for clip in own[: files.clips_per_class]]
