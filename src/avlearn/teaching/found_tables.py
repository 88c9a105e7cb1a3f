"""The clip tables that `search` and `events` write, and that `learn` and `evaluate` take."""

import logging
import os
from pathlib import Path
from urllib.parse import quote

log = logging.getLogger(__name__)

HEADER = "path,label,start,end,score\n"


def path_from(folder: Path, video: str) -> str:
    """Between real folders, as `..` leads out of a link's target and not back to the link."""
    return os.path.relpath(Path(video).parent.resolve() / Path(video).name, folder.resolve())


def url_from(folder: Path, video: str) -> str:
    """For a page in `folder`."""
    return quote(os.fsencode(path_from(folder, video)))


def table_row(video: str, label: str, span: tuple[float, float] | None, score: float, folder: Path) -> str:
    """A line of a table in `folder`, or nothing if it would not be read back. Without a span it is the whole video."""
    from avlearn.report.table import csv_line

    if "\\" in (path := path_from(folder, video)) or not path.isprintable() or path != path.strip():
        log.warning("A table cannot hold the name of %s. Rename that file.", video)
        return ""
    return csv_line([path, label, *([f"{time:.3f}" for time in span] if span else ["", ""]), f"{score:.4f}"])
