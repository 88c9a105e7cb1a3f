"""What a search finds, and the clip table that it is added to."""

import logging
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from avlearn.datasets.layouts import table
from avlearn.datasets.listing import files_at
from avlearn.datasets.sheet import read_text
from avlearn.errors import UserError
from avlearn.files import PathLike, write_text
from avlearn.phrases import counted

log = logging.getLogger(__name__)

COLUMNS = ["path", "label", "start", "end", "score"]


@dataclass(frozen=True)
class Hit:
    """A moment that `search` found.

    Attributes:
        video: The video's path.
        start: Where the moment starts in the video, in seconds.
        end: Where it ends.
        score: How like the words or the examples it is. It ranks the hits, and is no probability.
        is_whole: Whether the moment is the whole video.
    """

    video: str
    start: float
    end: float
    score: float
    is_whole: bool


def check_outputs(table_file: PathLike | None, label: str | None, page: PathLike | None) -> None:
    """Before the slow work starts, so that a wrong path costs nothing and replaces no video."""
    for given, suffix in ((table_file, ".csv"), (page, ".html")):
        if given is not None:
            if (path := Path(given)).suffix.lower() != suffix or path.is_dir():
                raise UserError(f"{path} should be a file whose name ends in {suffix}.")
            (folder := path.resolve().parent).mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
    if table_file is not None:
        if label is None:
            raise UserError("A clip table needs a label for the hits. Give one with --label.")
        _listed(Path(table_file))


def _listed(file: Path) -> tuple[str, list[tuple[str, float, float | None]]]:
    """The table's text, and each row's real path and span."""
    if not file.exists() or not (text := read_text(file)).strip():
        return ",".join(COLUMNS) + "\n", []
    if text.partition("\n")[0].replace('"', "") != ",".join(COLUMNS):
        raise UserError(f"{file} exists, and its header is not {','.join(COLUMNS)}. Choose another name for the table.")
    clips = table.survey(files_at(file), required=("path",)).clips
    return text.rstrip("\n") + "\n", [(os.path.realpath(file.parent / c.path), c.start, c.end) for c in clips]


def add_to_table(file: Path, hits: list[Hit], label: str) -> None:
    """Rows that are there stay as they are, and a hit that overlaps one of them is not added."""
    from avlearn.report.table import Table

    (text, listed), rows = _listed(file), []
    for hit in hits:
        real, path = os.path.realpath(hit.video), _relative(hit.video, file.parent)
        if "\\" in path or not path.isprintable() or path != path.strip():
            log.warning("A table cannot hold the name of %s. Rename that file.", hit.video)
        elif not any(
            real == at and start < hit.end - 0.01 and hit.start + 0.01 < (end or hit.end) for at, start, end in listed
        ):
            span = ["", ""] if hit.is_whole else [f"{hit.start:.3f}", f"{hit.end:.3f}"]
            rows.append([path, label, *span, f"{hit.score:.4f}"])
    write_text(file, text + Table("", COLUMNS, rows).csv().partition("\n")[2])
    log.info("Added %s to %s, which now has %d.", counted(len(rows), "row"), file, len(listed) + len(rows))


def _relative(video: str, folder: Path) -> str:
    """Between real folders, as `..` leads out of a link's target and not back to the link."""
    return os.path.relpath(Path(video).parent.resolve() / Path(video).name, folder.resolve())
