"""What the jobs have to say. Each appends lines to a file of its own, which works from a cluster's nodes too."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from avlearn.progress import DISPLAY

ALIKE_SHOWN = 3


class Inbox:
    def __init__(self) -> None:
        self._read: dict[Path, int] = {}
        self._progress: dict[Path, str] = {}
        self._said, self._alike = set[str](), Counter[tuple[str, str]]()

    @property
    def _folder(self) -> Path | None:
        folder = Path(os.environ.get(DISPLAY, ""))
        return folder if folder.is_absolute() else None

    @property
    def progress(self) -> str:
        """Of the job that has been counting its work for longest."""
        return next(iter(self._progress.values()), "")

    def new_messages(self) -> Iterator[str]:
        """Each once, and only the first few that begin alike."""
        for file in sorted(self._folder.glob("*")) if self._folder else []:
            for kind, job, text in self._new_lines(file):
                if kind == "progress" and text:
                    self._progress[file] = text
                elif kind != "message":
                    self._progress.pop(file, None)
                elif text not in self._said:
                    self._said.add(text)
                    self._alike[alike := (job, text.partition(" ")[0])] += 1
                    if self._alike[alike] <= ALIKE_SHOWN:
                        yield text
                    elif self._alike[alike] == ALIKE_SHOWN + 1:
                        yield "More lines like that are in logs/."
                if kind == "end":
                    file.unlink(missing_ok=True)

    def _new_lines(self, file: Path) -> list[list[str]]:
        with suppress(OSError, ValueError), file.open("rb") as opened:
            opened.seek(self._read.get(file, 0))
            whole = opened.read().rpartition(b"\n")[0]
            self._read[file] = self._read.get(file, 0) + len(whole) + bool(whole)
            return [json.loads(line) for line in whole.splitlines()]
        return []

    def forget_progress(self) -> None:
        """After a failure, since a job that was killed does not say that it has ended."""
        self._progress.clear()

    def remove(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
