"""A table with the columns `path` and `label`, and optionally `split`, `group`, `start` and `end`."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import SPLITS, Clip
from avlearn.datasets.layouts.columns import IGNORE, Columns, find_columns
from avlearn.datasets.sheet import read_sheet
from avlearn.datasets.split_names import settle_splits, split_kind
from avlearn.datasets.survey import Survey
from avlearn.datasets.videos import stem
from avlearn.errors import UserError, unknown
from avlearn.phrases import listed


def survey(files: DatasetFiles, required: tuple[str, ...] = ("path", "label")) -> Survey:
    sheet = read_sheet(files.folder / files.table, required)
    rows = list(sheet.rows)
    columns = find_columns(sheet, [row for _, row in rows])
    inferred = [f"'{sheet.headers[column]}' as the {role}" for role, column in columns.inferred().items()]
    reading = [f"{sheet.path.name} is read with {listed(inferred)}. {IGNORE}"] if inferred else []
    groups = _one_spelling({row.get(columns.group, "") for _, row in rows})

    clips: dict[str, Clip] = {}
    decimal_marks: set[str] = set()
    disk = _Disk(files.folder)
    for place, row in rows:
        try:
            clip = _clip(row, required, columns, disk, groups)
            decimal_marks.update({".", ","}.intersection("".join(row[time.column] for time in columns.times.values())))
            if len(decimal_marks) > 1:
                raise UserError("the times use both points and commas; use one, and no thousands separator")
            if clips and bool(clip.split) != bool(next(iter(clips.values())).split):
                raise UserError("give a split on every row, or on none")
            if clips.setdefault(clip.name, clip) != clip:
                raise UserError(f"{clip.name} is listed again, with another label, split or group")
        except UserError as error:
            raise UserError(". ".join([f"{place}: {error}", *reading])) from None
    settled, notes = settle_splits(list(clips.values()))
    return Survey(settled, notes=reading + notes)


def _one_spelling(groups: set[str]) -> dict[str, str]:
    """Names that differ only in case or spacing are one group, since keeping too much together leaks nothing."""
    first: dict[str, str] = {}
    return {group: first.setdefault("".join(_folded(group).split()), group) for group in sorted(groups)}


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


class _Disk:
    """Finds a path as Windows and macOS would, whatever its letter case and however its accents are stored."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._names = cache(self._list)

    def _list(self, folder: str) -> tuple[str, dict[str, list[str]]]:
        folder = self.spelling(folder)
        names = defaultdict(list)
        for name in os.listdir(self._root / folder) if (self._root / folder).is_dir() else []:  # noqa: PTH208
            names[_folded(name)].append(name)
        return folder, names

    def spelling(self, path: str) -> str:
        parent, name = posixpath.split(path)
        if not name:
            return path
        folder, names = self._names(parent)
        matches = names.get(_folded(name), [])
        return posixpath.join(folder, matches[0] if len(matches) == 1 else name)


def _clip(
    row: dict[str, str], required: tuple[str, ...], columns: Columns, disk: _Disk, groups: dict[str, str]
) -> Clip:
    for column in required:
        if not row[column]:
            raise UserError(f"the {column} is empty")
        if re.search(r"[\x00-\x1f]", row[column]):
            raise UserError(f"the {column} holds a line break or a control character; is a quote left open?")
    split = row.get(columns.split, "")
    if (kind := split and split_kind(split)) is None:
        raise unknown("split", split, SPLITS)
    path = disk.spelling(posixpath.normpath(row["path"].replace("\\", "/")))
    return Clip(path, row.get("label", ""), kind, groups[row.get(columns.group, "")], *_span(row, columns, path))


def _span(row: dict[str, str], columns: Columns, path: str) -> tuple[float, float | None]:
    times = {role: _seconds(row[column], unit or 1) for role, (column, unit) in columns.times.items() if row[column]}
    start = times.get("start", 0.0)
    end = round(start + times["duration"], 9) if "duration" in times else times.get("end")
    if end is not None and end <= start:
        raise UserError(f"the end ({end:g}) is not after the start ({start:g})")
    # Kinetics' lists give the times at which <id>_000300_000310.mp4 was cut from its source.
    cut = end is not None and re.search(r"_(\d{6})_(\d{6})$", stem(path))
    if cut and (start, end) == (int(cut[1]), int(cut[2])) and "start" in columns.inferred():
        return 0.0, None
    return start, end


def _seconds(text: str, unit: float) -> float:
    """A number of `unit`s, or [hours:]minutes:seconds, with a decimal point or comma."""
    if unit != 1 and ":" in text:
        raise UserError(f"the time '{text}' is not a number in its column's unit")
    if unit < 1 and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise UserError(f"the time '{text}' could have a decimal or a thousands point; write a whole number")
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise UserError(f"the time '{text}' could have a decimal or a thousands comma; write it with a point")
    if not re.fullmatch(r"(\d{1,6}:){0,2}(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][-+]?0?\d)?", text):
        raise UserError(f"'{text}' is not a time; write seconds, as in 12.5, or h:mm:ss")
    count = sum(float(part) * 60**power for power, part in enumerate(reversed(text.replace(",", ".").split(":"))))
    return count if unit == 1 else round(count * unit, 9)
