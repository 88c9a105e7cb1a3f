"""A dataset's clips and the state of their files, read without opening any video."""

import os
import unicodedata
from dataclasses import dataclass

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import Clip
from avlearn.datasets.layouts import LAYOUTS
from avlearn.errors import UserError
from avlearn.hashing import digest

Stamp = tuple[int, int]


def stamp(path: str | os.PathLike[str]) -> Stamp | None:
    """A file's size and time of change, or None if it is not there."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path per file doubles the time of a large listing)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Listing:
    clips: list[Clip]
    missing: list[Clip]
    stamps: dict[str, Stamp]

    @property
    def fingerprint(self) -> str:
        """Changes whenever a clip is added, removed, relabelled or written to."""
        return digest(self.clips, self.missing, self.stamps)


def list_dataset(files: DatasetFiles) -> Listing:
    listed = _one_spelling(LAYOUTS[files.layout](files))
    root = str(files.folder)
    stamps = {clip.path: found for clip in listed if (found := stamp(os.path.join(root, clip.path)))}  # noqa: PTH118
    if not stamps:
        example = f" The first one listed would be {files.folder / listed[0].path}." if listed else ""
        raise UserError(f"No videos were found in {root}.{example}")
    if files.classes:
        chosen = _choose_classes({clip.label for clip in listed if clip.path in stamps}, files)
        listed = [clip for clip in listed if clip.label in chosen]
    clips = [clip for clip in listed if clip.path in stamps]
    missing = [clip for clip in listed if clip.path not in stamps]
    return Listing(clips, missing, {clip.path: stamps[clip.path] for clip in clips})


def _one_spelling(clips: list[Clip]) -> list[Clip]:
    """Compose accents, which macOS stores apart."""
    composed = {label: unicodedata.normalize("NFC", label) for label in {clip.label for clip in clips}}
    check_spellings(set(composed.values()))
    return [c if composed[c.label] == c.label else c._replace(label=composed[c.label]) for c in clips]


def check_spellings(labels: set[str]) -> None:
    spellings: dict[str, str] = {}
    for label in sorted(labels):
        other = spellings.setdefault(" ".join(label.casefold().split()), label)
        if other != label:
            raise UserError(
                f"The labels '{other}' and '{label}' differ only in letter case or spacing. "
                "Spell them alike if they are one class, or rename one if they are two."
            )


def _choose_classes(labels: set[str], files: DatasetFiles) -> set[str]:
    """A seeded choice in which a smaller count gives a subset of a larger one."""
    if len(labels) < (files.classes or 0):
        raise UserError(f"{files.classes} classes are wanted, but {files.folder} has videos of {len(labels)}.")
    return set(sorted(labels, key=lambda label: digest(files.split.seed, label))[: files.classes])
