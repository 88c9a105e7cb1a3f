"""Turning the paths that are given to `predict` into clips."""

import logging
import os
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path

from avlearn.datasets.layouts import table
from avlearn.datasets.listing import files_at
from avlearn.datasets.videos import frames_in, say_passed_over, scan, suffix
from avlearn.errors import UserError
from avlearn.files import PathLike
from avlearn.media.grid import Source, Unreadable

log = logging.getLogger(__name__)

Paths = PathLike | Iterable[PathLike]


def as_paths(given: Paths) -> list[Path]:
    return [Path(path).expanduser() for path in ([given] if isinstance(given, str | os.PathLike) else given)]


def existing_paths(given: Paths, advice: str = "") -> list[Path]:
    for path in (paths := as_paths(given)):
        if not os.path.exists(path):  # noqa: PTH110 (which takes any text)
            raise UserError(f"There is no file or folder called {path}. {advice}".strip())
    return paths


def sources_in(paths: Iterable[PathLike]) -> Iterator[Source]:
    """The clips of these videos, tables and folders. A folder with no clips in it is tried as a folder of frames."""
    for given in (os.fspath(path) for path in paths):
        if suffix(given) in ("csv", "tsv") and Path(given).is_file():
            surveyed = table.survey(files := files_at(Path(given)), required=("path",))
            for note in surveyed.notes:
                log.info("%s", note)
            yield from (Source(str(files.folder / clip.path), clip.start, clip.end) for clip in surveyed.clips)
        else:
            names = _clips_in(Path(given)) if Path(given).is_dir() else []
            yield from map(Source, [str(Path(given, name)) for name in names] or [given])


def _clips_in(folder: Path) -> list[str]:
    found = scan(folder)
    found.prefer_videos(posixpath.dirname)
    if found.passed_over and (found.clips or not frames_in(folder)):
        log.info("%s", say_passed_over(found.passed_over))
    return found.clips


def why_no_clip(path: str) -> Unreadable | None:
    try:
        if Path(path).is_file() or (Path(path).is_dir() and frames_in(path)):
            return None
        return Unreadable("the folder holds no videos" if Path(path).is_dir() else "there is no such file")
    except OSError as error:
        return Unreadable(error.strerror)
