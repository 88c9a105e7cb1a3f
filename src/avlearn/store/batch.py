"""One batch: a Zarr group holding a row for each of its clips, immutable once it is whole."""

import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from avlearn.errors import UserError
from avlearn.store.arrays import FORMAT, append_steps, array, count_files, create_array, open_group

FLUSH_BYTES = 64 << 20
FLUSH_SECONDS = 30
# What every row records, and its value for an unreadable clip.
FACTS: dict[str, Any] = {"error": "", "seconds": 0.0, "has_sound": False, "decoded_share": 0.0}


class BatchWriter:
    """Appends rows to a scratch group that survives a kill, and renames it into place when it is whole."""

    def __init__(self, path: Path, clips: list[str], timelines: Iterable[str] = ()) -> None:
        """The values under `timelines` vary in length. They lie end to end, with counts under `<name>_steps`."""
        self._timelines = list(timelines)
        self._path, self._scratch, self._rows = path, path.with_suffix(".partial"), len(clips)
        if not self._can_resume():
            shutil.rmtree(self._scratch, ignore_errors=True)
            group = zarr.create_group(self._scratch)
            create_array(group, "clip", self._rows, np.asarray(""), ["clip"])[:] = np.array(clips, dtype="T")
            group.attrs.update({"format": FORMAT, "written": 0, "notes": []})
        self._group = zarr.open_group(self._scratch)

    def _can_resume(self) -> bool:
        try:
            return "written" in open_group(self._scratch).attrs
        except UserError:
            return False

    @property
    def written(self) -> int:
        return int(self._group.attrs["written"])  # type: ignore[arg-type]

    @property
    def notes(self) -> list[Any]:
        return list(self._group.attrs["notes"])  # type: ignore[arg-type]

    def write(self, records: Iterable[dict[str, Any]], note: Callable[[], Any] = dict) -> None:
        """Write the rows from `written` on. Each distinct value of `note()` is kept, as provenance."""
        pending: list[dict[str, Any]] = []
        size, flushed = 0, time.monotonic()
        for record in records:
            pending.append(FACTS | record)
            size += sum(np.asarray(value).nbytes for value in record.values())
            if size > FLUSH_BYTES or time.monotonic() - flushed > FLUSH_SECONDS:
                self._flush(pending, note())
                pending, size, flushed = [], 0, time.monotonic()
        self._flush(pending, note())
        assert self.written == self._rows
        self._group.update_attributes({"files": count_files(self._scratch)})
        self._scratch.rename(self._path)

    def _flush(self, records: list[dict[str, Any]], note: Any) -> None:
        for name in self._timelines:
            parts = [record.pop(name, ()) for record in records]
            for record, part in zip(records, parts, strict=True):
                record[f"{name}_steps"] = len(part)
            if parts := [part for part in parts if len(part)]:
                start = int(np.sum(array(self._group, f"{name}_steps")[: self.written])) if self.written else 0
                append_steps(self._group, name, start, np.concatenate(parts), [f"{name}_0", f"{name}_1"])
        examples = {name: np.asarray(value) for record in records for name, value in record.items()}
        for name, example in examples.items():
            if name not in self._group:
                dimensions = ["clip", *(f"{name}_{axis}" for axis in range(example.ndim))]
                create_array(self._group, name, self._rows, example, dimensions)
            values = [record[name] if name in record else np.zeros_like(example) for record in records]
            block = np.array(values, dtype="T" if name == "error" else None)
            array(self._group, name)[self.written : self.written + len(records)] = block
        notes = self.notes
        self._group.update_attributes(
            {"written": self.written + len(records), "notes": notes if note in notes else [*notes, note]}
        )
