"""Creating and reading Zarr arrays so that damage is an error, never data."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import zarr
from zarr.codecs import ZstdCodec
from zarr.errors import NodeNotFoundError

from avlearn.errors import DamagedStore, UserError

FORMAT = 1
CHUNK_BYTES = 4 << 20
STORED = re.compile(r"zarr\.json|[c\d.]+")  # not what a killed write leaves


def create_array(
    group: zarr.Group, name: str, rows: int, example: np.ndarray, dimensions: list[str] | None = None, level: int = 1
) -> zarr.Array:
    """An array of `rows` values like `example`, chunked along the clips only."""
    is_text = example.dtype.kind in "TU"
    return group.create_array(
        name,
        shape=(rows, *example.shape),
        dtype=str if is_text else example.dtype,
        chunks=(max(1, min(rows, CHUNK_BYTES // (64 if is_text else example.nbytes))), *example.shape),
        # With slashes, every chunk would take a folder for each dimension from a cluster's inode quota.
        chunk_key_encoding={"name": "default", "separator": "."},
        # A lost chunk reads as the fill value, and NaN cannot pass for features.
        fill_value=np.nan if example.dtype == np.float16 else None,
        compressors=ZstdCodec(level=level, checksum=True),
        dimension_names=dimensions,
    )


def append_steps(group: zarr.Group, name: str, start: int, steps: np.ndarray, dimensions: list[str]) -> None:
    """Write from `start` on in an array that holds timelines end to end, and that grows as needed."""
    if name not in group:
        create_array(group, name, CHUNK_BYTES, steps[0], dimensions)
    target = array(group, name)
    target.resize((start + len(steps), *target.shape[1:]))
    target[start:] = steps


def count_files(path: Path) -> int:
    """A store's number of files. It is recorded to detect a lost chunk, which Zarr would read as its fill value."""
    return sum(bool(STORED.fullmatch(name)) for _, _, names in os.walk(path) for name in names)


@contextmanager
def _blaming(store: object) -> Iterator[None]:
    """Turn the errors that Zarr and its codecs raise on damage into `DamagedStore`. Disk errors pass unchanged."""
    try:
        yield
    except UserError:
        raise
    except (RuntimeError, ValueError, KeyError, TypeError, NodeNotFoundError) as error:
        raise DamagedStore(Path(str(store).removeprefix("file://")), str(error)) from None


def open_group(path: Path) -> zarr.Group:
    if not path.is_dir():
        raise UserError(f"There is no store at {path}.")
    with _blaming(path):
        group = zarr.open_group(path, mode="r")
        if group.attrs["format"] != FORMAT:
            raise UserError(f"{path} has store format {group.attrs['format']}. Upgrade avlearn to read it.")
        if (lost := int(group.attrs.get("files", 0)) - count_files(path)) > 0:  # type: ignore[arg-type]
            raise DamagedStore(path, f"{lost} of its files are missing")
    return group


def array(group: zarr.Group, name: str) -> zarr.Array:
    with _blaming(group.store):
        member = group[name]
    assert isinstance(member, zarr.Array)
    return member


def read_rows(source: zarr.Array, rows: np.ndarray | None = None) -> np.ndarray:
    """Some rows, or all. They are read a chunk at a time, which needs no memory beyond the result."""
    rows, size = np.arange(source.shape[0]) if rows is None else rows, source.chunks[0]
    values, order = np.empty((len(rows), *source.shape[1:]), source.dtype), np.argsort(rows, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(rows[order] // size)) + 1) if len(rows) else []:
        first = rows[places[0]] // size * size
        wanted = rows[places] - first
        with _blaming(source.store):
            chunk = np.asarray(source[first : first + size])
            if chunk.dtype == np.float16 and np.isnan(chunk[wanted[0]].flat[0]):
                raise RuntimeError("a chunk is missing")
        values[places] = chunk if np.array_equal(wanted, np.arange(len(chunk))) else chunk[wanted]
    return values


def read_spans(source: zarr.Array, counts: np.ndarray, rows: np.ndarray) -> list[np.ndarray]:
    """Some rows' timelines, given every row's count of steps."""
    ends = counts.cumsum()
    steps = np.concatenate([np.arange(ends[row] - counts[row], ends[row]) for row in rows])
    return np.split(read_rows(source, steps), counts[rows].cumsum()[:-1])


def read_chunks(source: zarr.Array, usable: np.ndarray | None = None) -> Iterator[np.ndarray]:
    """Every row, or those that `usable` marks, a chunk at a time."""
    for first in range(0, source.shape[0], source.chunks[0]):
        rows = np.arange(first, min(first + source.chunks[0], source.shape[0]))
        yield read_rows(source, rows if usable is None else rows[usable[rows]])


def members(path: Path) -> dict[str, zarr.Array]:
    group = open_group(path)
    return {
        name: array(group, name) for name in sorted(f.name for f in path.iterdir() if f.is_dir() and f.name[0] != ".")
    }


def dimensions(source: zarr.Array) -> tuple[str, ...]:
    return tuple(source.metadata.dimension_names)  # type: ignore[union-attr, arg-type]


def readable_rows(arrays: dict[str, zarr.Array], source: zarr.Array) -> np.ndarray | None:
    """Which rows hold data. A batch also has an empty row for each unreadable clip."""
    return read_rows(arrays["error"]) == "" if "error" in arrays and dimensions(source)[0] == "clip" else None


def blocks_of(sizes: np.ndarray, limit: int) -> list[np.ndarray]:
    """Runs of positions whose sizes add up to about `limit`."""
    return np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(sizes.cumsum() // limit)) + 1) if len(sizes) else []


def check_whole(path: Path) -> None:
    """Read every value, and so every checksum."""
    arrays = members(path)
    for source in arrays.values():
        for _ in read_chunks(source, readable_rows(arrays, source)):
            pass
