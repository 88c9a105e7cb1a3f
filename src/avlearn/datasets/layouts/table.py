"""A table with the columns `path` and `label`, and optionally `split`, `group`, `start` and `end`."""

import posixpath
import re

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import SPLIT_NAMES, Clip
from avlearn.datasets.sheet import read_rows
from avlearn.errors import UserError, unknown


def list_clips(files: DatasetFiles) -> list[Clip]:
    clips: dict[str, Clip] = {}
    for place, row in read_rows(files.folder / files.table, ("path", "label")):
        try:
            clip = _clip(row)
            if clips and bool(clip.split) != bool(next(iter(clips.values())).split):
                raise UserError("give a split on every row, or on none")
            if clips.setdefault(clip.name, clip) != clip:
                raise UserError(f"{clip.name} is listed again, with another label, split or group")
        except UserError as error:
            raise UserError(f"{place}: {error}") from None
    return list(clips.values())


def _clip(row: dict[str, str]) -> Clip:
    for column in ("path", "label"):
        if not row[column]:
            raise UserError(f"the {column} is empty")
        if "\n" in row[column]:
            raise UserError(f"the {column} runs over several lines; is a quote left open?")
    split = row.get("split", "").lower()
    if split and split not in SPLIT_NAMES:
        raise unknown("split", split, SPLIT_NAMES)
    start, end = _seconds(row.get("start", "")) or 0.0, _seconds(row.get("end", ""))
    if end is not None and end <= start:
        raise UserError(f"the end ({end:g}) is not after the start ({start:g})")
    path = posixpath.normpath(row["path"].replace("\\", "/"))
    return Clip(path, row["label"], SPLIT_NAMES.get(split, ""), row.get("group", ""), start, end)


def _seconds(text: str) -> float | None:
    """Seconds, or [hours:]minutes:seconds, with a decimal point or comma."""
    if not text:
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise UserError(f"the time '{text}' could have a decimal or a thousands comma; write it with a point")
    if not re.fullmatch(r"(\d{1,6}:){0,2}(\d{1,9}([.,]\d*)?|[.,]\d+)", text):
        raise UserError(f"'{text}' is not a time; write seconds, as in 12.5, or h:mm:ss")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.replace(",", ".").split(":"))))
