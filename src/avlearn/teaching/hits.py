"""What a search finds, and the clip table that it is added to."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from avlearn.datasets.layouts import table
from avlearn.datasets.listing import files_at
from avlearn.datasets.sheet import read_text
from avlearn.errors import UserError
from avlearn.files import PathLike, check_output, write_text
from avlearn.phrases import counted
from avlearn.teaching.found_tables import HEADER, table_row

log = logging.getLogger(__name__)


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
    for given, suffix in ((table_file, ".csv"), (page, ".html")):
        if given is not None:
            check_output(Path(given), suffix)
    if table_file is not None:
        if label is None:
            raise UserError("A clip table needs a label for the hits. Give one with --label.")
        _listed(Path(table_file))


def _listed(file: Path) -> tuple[str, list[tuple[str, float, float | None]]]:
    """The table's text, and each row's real path and span."""
    if not file.exists() or not (text := read_text(file)).strip():
        return HEADER, []
    if text.partition("\n")[0].replace('"', "") != HEADER.strip():
        raise UserError(f"{file} exists, and its header is not {HEADER.strip()}. Choose another name for the table.")
    clips = table.survey(files_at(file), required=("path",)).clips
    return text.rstrip("\n") + "\n", [(os.path.realpath(file.parent / c.path), c.start, c.end) for c in clips]


def add_to_table(file: Path, hits: list[Hit], label: str) -> None:
    """Rows that are there stay as they are, and a hit that overlaps one of them is not added."""
    (text, listed), rows = _listed(file), list[str]()
    for hit in hits:
        real = os.path.realpath(hit.video)
        spans = ((start, end or hit.end) for path, start, end in listed if path == real)
        if not any(start < hit.end - 0.01 and hit.start + 0.01 < end for start, end in spans):
            span = None if hit.is_whole else (hit.start, hit.end)
            rows += filter(None, [table_row(hit.video, label, span, hit.score, file.parent)])
    write_text(file, text + "".join(rows))
    log.info("Added %s to %s, which now has %d.", counted(len(rows), "row"), file, len(listed) + len(rows))
