"""A table with the columns `path` and `label`, and optionally `split`, `group`, `start` and `end`."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import SPLIT_NAMES, Clip
from avlearn.datasets.sheet import read_rows
from avlearn.errors import UserError, unknown


def list_clips(files: DatasetFiles) -> list[Clip]:
    clips: dict[str, Clip] = {}
    decimal_marks: set[str] = set()
    disk = _Disk(files.folder)
    for place, row in read_rows(files.folder / files.table, ("path", "label")):
        try:
            clip = _clip(row, disk)
            decimal_marks.update({".", ","}.intersection(row.get("start", "") + row.get("end", "")))
            if len(decimal_marks) > 1:
                raise UserError("the times use both points and commas; use one, and no thousands separator")
            if clips and bool(clip.split) != bool(next(iter(clips.values())).split):
                raise UserError("give a split on every row, or on none")
            if clips.setdefault(clip.name, clip) != clip:
                raise UserError(f"{clip.name} is listed again, with another label, split or group")
        except UserError as error:
            raise UserError(f"{place}: {error}") from None
    return list(clips.values())


class _Disk:
    """Finds a path as Windows and macOS would, whatever its letter case and however its accents are stored."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._names = cache(self._list)

    @staticmethod
    def _folded(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    def _list(self, folder: str) -> tuple[str, dict[str, list[str]]]:
        folder = self.spelling(folder)
        names = defaultdict(list)
        for name in os.listdir(self._root / folder) if (self._root / folder).is_dir() else []:  # noqa: PTH208
            names[self._folded(name)].append(name)
        return folder, names

    def spelling(self, path: str) -> str:
        parent, name = posixpath.split(path)
        if not name:
            return path
        folder, names = self._names(parent)
        matches = names.get(self._folded(name), [])
        return posixpath.join(folder, matches[0] if len(matches) == 1 else name)


def _clip(row: dict[str, str], disk: _Disk) -> Clip:
    for column in ("path", "label"):
        if not row[column]:
            raise UserError(f"the {column} is empty")
        if re.search(r"[\x00-\x1f]", row[column]):
            raise UserError(f"the {column} holds a line break or a control character; is a quote left open?")
    split = row.get("split", "").lower()
    if split and split not in SPLIT_NAMES:
        raise unknown("split", split, SPLIT_NAMES)
    start, end = _seconds(row.get("start", "")) or 0.0, _seconds(row.get("end", ""))
    if end is not None and end <= start:
        raise UserError(f"the end ({end:g}) is not after the start ({start:g})")
    path = disk.spelling(posixpath.normpath(row["path"].replace("\\", "/")))
    return Clip(path, row["label"], SPLIT_NAMES.get(split, ""), row.get("group", ""), start, end)


def _seconds(text: str) -> float | None:
    """Seconds, or [hours:]minutes:seconds, with a decimal point or comma."""
    if not text:
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise UserError(f"the time '{text}' could have a decimal or a thousands comma; write it with a point")
    if not re.fullmatch(r"(\d{1,6}:){0,2}(\d{1,9}([.,]\d*)?|[.,]\d+)([eE][-+]?0?\d)?", text):
        raise UserError(f"'{text}' is not a time; write seconds, as in 12.5, or h:mm:ss")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.replace(",", ".").split(":"))))
