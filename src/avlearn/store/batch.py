"""One batch: a Zarr group holding a row for each of its clips, immutable once it is whole."""

import shutil
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from zarr.codecs import ZstdCodec

from avlearn.errors import UserError

FORMAT = 1
CHUNK_BYTES = 4 << 20
FLUSH_BYTES = 64 << 20
FLUSH_SECONDS = 30
# What every row records, and its value for an unreadable clip.
FACTS: dict[str, Any] = {"error": "", "seconds": 0.0, "has_sound": False, "decoded_share": 0.0}


def create_array(
    group: zarr.Group, name: str, rows: int, example: np.ndarray, dimensions: list[str] | None = None
) -> zarr.Array:
    """An array of `rows` values like `example`, chunked along the clips only."""
    is_text = example.dtype.kind in "TU"
    return group.create_array(
        name,
        shape=(rows, *example.shape),
        dtype=str if is_text else example.dtype,
        chunks=(max(1, min(rows, CHUNK_BYTES // (64 if is_text else example.nbytes))), *example.shape),
        # A lost chunk reads as the fill value, and NaN cannot pass for features.
        fill_value=np.nan if example.dtype == np.float16 else None,
        compressors=ZstdCodec(level=1, checksum=True),
        dimension_names=dimensions,
    )


def open_group(path: Path) -> zarr.Group:
    group = zarr.open_group(path, mode="r")
    if group.attrs["format"] != FORMAT:
        raise UserError(f"{path} has store format {group.attrs['format']}. Upgrade avlearn to read it.")
    return group


def array(group: zarr.Group, name: str) -> zarr.Array:
    member = group[name]
    assert isinstance(member, zarr.Array)
    return member


def read_rows(source: zarr.Array, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    try:
        values = np.asarray(source.oindex[rows])
        if values.dtype == np.float16 and np.isnan(values).any():
            raise RuntimeError("a chunk is missing")
    except RuntimeError as error:
        store = str(source.store).removeprefix("file://")
        raise UserError(f"{store} is damaged ({error}). Delete it and run again.") from None
    return values


def read_spans(source: zarr.Array, counts: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Some rows' timelines, given every row's count of steps."""
    ends = counts.cumsum()
    steps = np.concatenate([np.arange(ends[row] - counts[row], ends[row]) for row in rows])
    return np.split(read_rows(source, steps), counts[rows].cumsum()[:-1])


def blocks_of(sizes: np.ndarray, limit: int) -> list[np.ndarray]:
    """Runs of positions whose sizes add up to about `limit`."""
    return np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(sizes.cumsum() // limit)) + 1) if len(sizes) else []


def append_steps(group: zarr.Group, name: str, start: int, steps: np.ndarray, dimensions: list[str]) -> None:
    """Write from `start` on in an array that holds timelines end to end, and that grows as needed."""
    if name not in group:
        create_array(group, name, CHUNK_BYTES, steps[0], dimensions)
    target = array(group, name)
    target.resize((start + len(steps), *target.shape[1:]))
    target[start:] = steps


class BatchWriter:
    """Appends rows to a scratch group that survives a kill, and renames it into place when it is whole."""

    def __init__(self, path: Path, clips: list[str], timelines: Iterable[str] = ()) -> None:
        """The values under `timelines` vary in length. They lie end to end, with counts under `<name>_steps`."""
        self._timelines = list(timelines)
        self._path, self._scratch, self._rows = path, path.with_suffix(".partial"), len(clips)
        if not (self._scratch / "zarr.json").exists() or "written" not in zarr.open_group(self._scratch).attrs:
            shutil.rmtree(self._scratch, ignore_errors=True)
            group = zarr.create_group(self._scratch)
            create_array(group, "clip", self._rows, np.asarray(""), ["clip"])[:] = np.array(clips, dtype="T")
            group.attrs.update({"format": FORMAT, "written": 0, "notes": []})
        self._group = zarr.open_group(self._scratch)

    @property
    def written(self) -> int:
        return int(self._group.attrs["written"])  # type: ignore[arg-type]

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
        notes: Any = self._group.attrs["notes"]
        self._group.update_attributes(
            {"written": self.written + len(records), "notes": notes if note in notes else [*notes, note]}
        )
