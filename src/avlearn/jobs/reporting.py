"""Where a job's messages go: all to its log, and those for the user to the workflow's display or to the terminal."""

import json
import logging
import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from avlearn import progress


class _ToDisplay(logging.Handler):
    """Errors are left out, as the display reads a failed job's log."""

    def __init__(self, folder: Path, job: str) -> None:
        super().__init__()
        self._file, self._job = folder / uuid.uuid4().hex, job

    def emit(self, record: logging.LogRecord) -> None:
        if record.name == progress.__name__:
            self.send("progress", record.getMessage())
        elif logging.INFO <= record.levelno < logging.ERROR:
            self.send("message", record.getMessage())

    def send(self, kind: str, text: str) -> None:
        with suppress(OSError), self._file.open("a") as file:  # the job may have outlived the display
            file.write(json.dumps([kind, self._job, text]) + "\n")


@contextmanager
def reporting(job: str, log_file: Path) -> Iterator[None]:
    log_file.write_bytes(b"")
    to_file, log = logging.FileHandler(log_file, "a", "utf-8", errors="backslashreplace"), logging.getLogger("avlearn")
    to_file.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
    to_file.setLevel(logging.DEBUG)
    if (folder := Path(os.environ.get(progress.DISPLAY, ""))).is_absolute():
        to_user: logging.Handler = _ToDisplay(folder, job)
        for stream in (sys.stdout, sys.stderr):  # what libraries print would break up the display
            os.dup2(to_file.stream.fileno(), stream.fileno())  # type: ignore[union-attr]
    else:
        (to_user := logging.StreamHandler()).setLevel(logging.INFO)
    log.handlers, log.propagate = [to_file, to_user], False
    log.setLevel(progress.TICK)
    try:
        yield
    finally:
        if isinstance(to_user, _ToDisplay):
            to_user.send("end", "")
