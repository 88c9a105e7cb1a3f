"""One batch: a Zarr group holding a row for each of its clips, immutable once it is whole."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from avlearn.errors import UserError
from avlearn.files import read_json, remove, scratch_name, sweep, write_bytes
from avlearn.store.arrays import FORMAT, append_steps, array, count_files, create_array, open_group

FLUSH_BYTES = 64 << 20
FLUSH_SECONDS = 30
# What every row records, and its value for an unreadable clip.
FACTS: dict[str, Any] = {"error": "", "seconds": 0.0, "has_sound": False, "decoded_share": 0.0}


def _rows_written(attempt: Path) -> int:
    with suppress(OSError, ValueError, KeyError):
        return int(read_json(attempt / "zarr.json")["attributes"]["written"])
    return 0


def _link(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:  # not every file system has links
        shutil.copyfile(source, target)


class BatchWriter:
    """Appends rows to a scratch group that survives a kill, and renames it into place when it is whole.

    Each writer has its own scratch group. If locks fail and two jobs write one batch, they only repeat work.
    """

    def __init__(self, path: Path, clips: list[str], timelines: Iterable[str] = ()) -> None:
        """The values under `timelines` vary in length. They lie end to end, with counts under `<name>_steps`."""
        self._timelines, self._partial = list(timelines), path.with_suffix(".partial")
        self._path, self._scratch, self._rows = path, scratch_name(self._partial), len(clips)
        self.written, self.notes = 0, list[Any]()
        with self._unless_a_twin_finishes():
            if not any(map(self._go_on_from, sorted(self._attempts(), key=_rows_written, reverse=True))):
                self._group = zarr.create_group(self._scratch)
                create_array(self._group, "clip", self._rows, np.asarray(""), ["clip"])[:] = np.array(clips, dtype="T")
                self._group.update_attributes({"format": FORMAT, "written": 0, "notes": []})
        sweep(path.parent, self._partial.name)

    @contextmanager
    def _unless_a_twin_finishes(self) -> Iterator[None]:
        """Ignore errors if another job has finished this batch, since it then removes this writer's scratch group."""
        try:
            yield
        except Exception:
            if not self._path.exists():
                raise

    def _attempts(self) -> list[Path]:
        return list(self._path.parent.glob(f"*{self._partial.name}"))

    def _go_on_from(self, attempt: Path) -> bool:
        """Resume from a copy of an earlier attempt, whose writer may be alive. Return whether that worked.

        Hard links serve as copies, because Zarr replaces files and never writes into one.
        """
        with suppress(OSError, UserError, KeyError):
            # The count of rows is read first and written last, so the copy never claims more than it holds.
            counted = (attempt / "zarr.json").read_bytes()
            for member in (each for each in attempt.iterdir() if each.is_dir()):
                ignored = shutil.ignore_patterns("*.partial")
                shutil.copytree(member, self._scratch / member.name, ignore=ignored, copy_function=_link)
            if attempt.exists():
                write_bytes(self._scratch / "zarr.json", counted)
                attrs: dict[str, Any] = open_group(self._scratch).attrs.asdict()
                self._group, self.notes, self.written = zarr.open_group(self._scratch), attrs["notes"], attrs["written"]
                return True
        remove(self._scratch)
        return False

    def write(self, records: Iterable[dict[str, Any]], note: Callable[[], Any] = dict) -> None:
        """Write the rows from `written` on. Each distinct value of `note()` is kept, as provenance."""
        with self._unless_a_twin_finishes():
            self._write(records, note)
        for attempt in self._attempts():
            remove(attempt)

    def _write(self, records: Iterable[dict[str, Any]], note: Callable[[], Any]) -> None:
        pending: list[dict[str, Any]] = []
        size, flushed = 0, time.monotonic()
        for record in records:
            pending.append(FACTS | record)
            size += sum(np.asarray(value).nbytes for value in record.values())
            if size > FLUSH_BYTES or time.monotonic() - flushed > FLUSH_SECONDS:
                self._flush(pending, note())
                pending, size, flushed = [], 0, time.monotonic()
        self._flush(pending, note())
        assert self.written == self._rows == array(self._group, "clip").shape[0]
        self._group.update_attributes({"files": count_files(self._scratch)})
        self._scratch.rename(self._path)

    def _flush(self, records: list[dict[str, Any]], note: Any) -> None:
        if self._path.exists():
            raise FileExistsError(self._path)
        for name in self._timelines:
            parts = [record.pop(name, ()) for record in records]
            for record, part in zip(records, parts, strict=True):
                record[f"{name}_steps"] = len(part)
            if parts := [part for part in parts if len(part)]:
                earlier = array(self._group, f"{name}_steps")[: self.written] if self.written else 0
                start = int(np.asarray(earlier).sum())
                append_steps(self._group, name, start, np.concatenate(parts), [f"{name}_0", f"{name}_1"])
        examples = {name: np.asarray(value) for record in records for name, value in record.items()}
        for name, example in examples.items():
            if name not in self._group:
                dimensions = ["clip", *(f"{name}_{axis}" for axis in range(example.ndim))]
                create_array(self._group, name, self._rows, example, dimensions)
            values = [record[name] if name in record else np.zeros_like(example) for record in records]
            block = np.array(values, dtype="T" if name == "error" else None)
            array(self._group, name)[self.written : self.written + len(records)] = block
        self.written, self.notes = self.written + len(records), self.notes + [note] * (note not in self.notes)
        self._group.update_attributes({"written": self.written, "notes": self.notes})
