"""One `.npz` or HDF5 file of features, read as if it were a folder of `.npy` files. Nothing is unpickled.

It holds either an array for each clip under the clip's name, or one array with a row for each clip beside their names.
"""

import os
import threading
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from avlearn.config.schema import ARCHIVE_SUFFIX
from avlearn.datasets.videos import stem
from avlearn.errors import UserError
from avlearn.media.grid import Unreadable
from avlearn.phrases import listed

MAX_VALUES, MAX_WHOLE_BYTES, MAX_DEPTH, SAMPLED_ENTRIES = 1 << 28, 16 << 30, 4, 200
NAME_KEYS = ("ids", "id", "names", "name", "paths", "path", "files", "clips", "videos", "video_ids", "keys")
REPACK = ". If the file is whole, write it again with h5py's defaults, and with no compression but gzip"

_one_at_a_time = threading.RLock()  # the readers share one position in their file


class _Packed:
    """An array of a `.npz` file. Its header gives its shape and type before any value is read."""

    def __init__(self, file: zipfile.ZipFile, name: str) -> None:
        self._open = partial(file.open, name)
        with self._open() as member:
            is_first = np.lib.format.read_magic(member) == (1, 0)
            read = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
            self.shape, _, self.dtype = read(member)
        self._whole: np.ndarray | None = None

    def __getitem__(self, row: Any) -> np.ndarray:
        if (values := self._whole) is None:
            if np.prod(self.shape, dtype=float) * self.dtype.itemsize > MAX_WHOLE_BYTES:
                raise UserError("An array of a .npz file is read whole, and may take 16 GB. Use HDF5 for more.")
            with self._open() as member:
                values = np.lib.format.read_array(member, allow_pickle=False)
        self._whole = None if row is ... else values
        return np.asarray(values[row])


def _is_group(parent: Any, name: str) -> bool:
    import pyfive

    try:
        return isinstance(parent.get_lazy_view(name), pyfive.Group)
    except (AssertionError, RuntimeError, KeyError):  # an array in a rare form, which matters only if it is read
        return False


def _hdf5_arrays(group: Any, prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Callable[[], Any]]]:
    # Looking at an entry takes as long as reading it, so a long run of arrays is taken to go on.
    names = list(group)
    is_flat = not any(_is_group(group, name) for name in names[:: 1 + len(names) // SAMPLED_ENTRIES])
    for name in names:
        if is_flat or not _is_group(group, name):
            yield prefix + name, partial(group.__getitem__, name)
        elif depth < MAX_DEPTH:  # a link can make a loop
            yield from _hdf5_arrays(group[name], f"{prefix}{name}/", depth + 1)


@contextmanager
def _reading(file: str, what: str, problem: type[Exception]) -> Iterator[None]:
    """The HDF5 reader raises any kind of error for a file that it cannot follow."""
    try:
        with _one_at_a_time:
            yield
    except (Unreadable, UserError, MemoryError, PermissionError):
        raise
    except Exception as error:
        advice = "" if file.lower().endswith(".npz") else REPACK
        raise problem(f"{what} cannot be read ({str(error) or type(error).__name__}){advice}") from None


class Archive:
    def __init__(self, file: str) -> None:
        self._file, self.members = file, cache(self._members)
        if file.lower().endswith(".npz"):
            packed = zipfile.ZipFile(file)
            names = [name for name in packed.namelist() if name.endswith(".npy")]
            self._arrays = {name.removesuffix(".npy"): partial(_Packed, packed, name) for name in names}
        else:
            import pyfive

            self._arrays = dict(_hdf5_arrays(pyfive.File(file)))  # type: ignore[arg-type]
        self._stacked: dict[str, Any] = {}

    def _members(self, inner: str) -> dict[str, tuple[str, int | None]]:
        """For the group or array `inner`, by the name that each clip's file would have: its array, and any row."""
        prefix = f"{inner}/" if inner else ""
        own = {name.removeprefix(prefix): name for name in self._arrays if name.startswith(prefix)}
        if inner not in self._arrays and not self._names_in(prefix):
            if not own:
                tops = listed(name.partition("/")[0] for name in list(self._arrays)[:5]) if self._arrays else "none"
                raise UserError(f"{self._file} has no group or array '{inner}'. Its first entries are: {tops}.")
            return {_as_file(name): (key, None) for name, key in own.items()}
        if inner not in self._arrays:
            tables = [key for key in own.values() if len(self._arrays[key]().shape) > 1]
            if len(tables) != 1:
                raise UserError(f"Say which array of {self._file} holds the features, as in FILE/{min(tables or own)}.")
            (inner,) = tables
        return self._rows(inner)

    def _names_in(self, prefix: str) -> str | None:
        """The array that names the rows of those beside it."""
        keys = (prefix + key for key in NAME_KEYS if prefix + key in self._arrays)
        return next((key for key in keys if len(self._arrays[key]().shape) == 1), None)

    def _rows(self, key: str) -> dict[str, tuple[str, int | None]]:
        if not (naming := self._names_in(key[: key.rfind("/") + 1]) or self._names_in("")):
            raise UserError(f"{self._file} needs an array called `ids` that gives the clip in each row of '{key}'.")
        try:
            values = self._arrays[naming]()[...].tolist()
        except ValueError:
            raise UserError(f"'{naming}' in {self._file} is pickled. Save it as np.array(names, dtype=str).") from None
        names = [_as_file(os.fsdecode(name) if isinstance(name, bytes) else str(name)) for name in values]
        if (rows := (*self._arrays[key]().shape, 0)[0]) != len(names) or len(set(names)) < len(names):
            raise UserError(f"'{key}' in {self._file} has {rows} rows, but '{naming}' has {len(set(names))} names.")
        return {name: (key, row) for row, name in enumerate(names)}

    def read(self, key: str, row: int | None) -> np.ndarray:
        if row is not None and key not in self._stacked:
            self._stacked[key] = self._arrays[key]()
        array = self._arrays[key]() if row is None else self._stacked[key]
        shape = array.shape[row is not None :]
        if array.dtype.kind not in "fiu" or np.prod(shape, dtype=float) > MAX_VALUES:
            raise Unreadable(f"{key} holds {array.dtype} {shape}, not numbers shaped time × feature")
        return np.array(array[... if row is None else row])


def _as_file(name: str) -> str:
    folder = name.strip("/").rpartition("/")[0]
    return f"{folder}/{stem(name)}.npy".lstrip("/")


def split_at_archive(path: str) -> tuple[str, str] | None:
    """If the path leads into an archive: that file, and the rest of the path."""
    ends = (match.end() for match in ARCHIVE_SUFFIX.finditer(path))
    return next(((path[:end], path[end + 1 :]) for end in ends if Path(path[:end]).is_file()), None)


@lru_cache(8)
def _opened(file: str, *version: int) -> Archive:
    return Archive(file)


def _archive(file: str) -> Archive:
    status = Path(file).stat()
    return _opened(file, status.st_mtime_ns, status.st_size, os.getpid())


def list_members(file: str, inner: str) -> list[str]:
    with _reading(file, file, UserError):
        return sorted(_archive(file).members(inner))


def member_path(folder: str, name: str) -> str:
    """What stands for a member in the clip table. The double slash ends the part that the config names."""
    return f"{folder}//{name}"


def find_member(path: str) -> tuple[str, int, Callable[[], np.ndarray]] | None:
    """For a `member_path` that exists: its archive's file, how many members share that, and its reader."""
    folder, is_member, name = path.rpartition("//")
    if not (is_member and (found := split_at_archive(folder))):
        return None
    with _reading(found[0], found[0], UserError):
        archive = _archive(found[0])
        members = archive.members(found[1])

    def read() -> np.ndarray:
        with _reading(found[0], name, Unreadable):
            return archive.read(*members[name])

    return (found[0], len(members), read) if name in members else None
