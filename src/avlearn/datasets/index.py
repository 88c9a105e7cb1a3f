"""The clip table: every clip with its content digest and its split."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple, Self

from avlearn.datasets.clip import Clip
from avlearn.datasets.listing import Stamp
from avlearn.errors import UserError
from avlearn.files import read_json, write_json
from avlearn.media.grid import Source

Cause = Literal["missing", "unreadable", "duplicate", "leak"]


class LeftOut(NamedTuple):
    name: str
    label: str
    cause: Cause
    reason: str
    split: str = ""  # if the dataset gives one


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

    def source(self, clip: Clip) -> Source:
        return Source(self.files(clip)[0][0], clip.start, clip.end)

    def check_readable(self, dataset: str, unreadable: dict[str, str] | None = None) -> None:
        """`unreadable` has, by name, the clips that failed to decode."""
        if len(self.clips) == len(unreadable or {}):
            name, reason = next(iter((self.skipped | (unreadable or {})).items()))
            raise UserError(f"No clip of {dataset} is readable. For one, {name}: {reason}.")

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
