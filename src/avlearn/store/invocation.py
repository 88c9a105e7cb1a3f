"""Who is at work in a working directory: each start of Snakemake, `clean` or `verify` keeps a record while it runs.

Snakemake's lock files do not say whose they are, and outlive a kill. A record shows whether their owner is dead.
"""

import logging
import os
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from avlearn.errors import UserError
from avlearn.files import KERNEL, MACHINE, read_json, write_json
from avlearn.locks import take
from avlearn.store import paths

log = logging.getLogger(__name__)

WORKFLOW = "the workflow"
RECORDS, SNAKEMAKE_LOCKS = paths.STATE / "at_work", paths.STATE.parent / "locks"


def current() -> str:
    """The name of this start of Snakemake, which is the same in its jobs."""
    return os.environ.get("AVLEARN_INVOCATION", "")


def _started(pid: int) -> str:
    """When a living process started. That tells it apart from a later process that is given the same pid."""
    with suppress(OSError):
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return "" if state == "Z" else fields[18]
    return ""


class Record(NamedTuple):
    command: str
    host: str
    kernel: str
    machine: str
    pid: int
    started: str

    def __str__(self) -> str:
        return f"{self.command} (process {self.pid} on {self.host})"

    def is_provably_dead(self, file: Path) -> bool:
        if self.kernel != KERNEL:  # another node, whose locks may not show here, or this one before it was restarted
            return self.host == socket.gethostname() and file.stat().st_mtime < time.time() - time.monotonic()
        if self.started and self.started == _started(self.pid):
            return False
        # Another container's process cannot be seen, so its lock must tell. Locking twice shows that locks work.
        with file.open("r+") as first, file.open("r+") as second:
            return take(first) and (self.machine == MACHINE or not take(second))


def _records(own: Path | None) -> tuple[list[Path], dict[Path, Record]]:
    """The record files of processes that are dead, and the records of those that may be alive."""
    dead, living = [], {}
    for file in set(RECORDS.glob("[!.]*.json")) - {own}:
        with suppress(FileNotFoundError):
            record = living[file] = Record(**read_json(file))
            with suppress(PermissionError):  # another user's
                if record.is_provably_dead(file):
                    dead.append(file)
    return dead, {file: record for file, record in living.items() if file not in dead and file.exists()}


def clear_dead(own: Path | None = None) -> dict[Path, Record]:
    """Remove the locks that killed runs left, and return the records of commands that may still be running."""
    dead, living = _records(own)
    for record in dead if not living else []:
        with suppress(FileNotFoundError):
            since = record.stat().st_mtime_ns
            for kind in ("input", "output"):  # a run's two locks are the first ones written after its record
                locks = sorted((lock.stat().st_mtime_ns, lock) for lock in SNAKEMAKE_LOCKS.glob(f"*.{kind}.lock"))
                if lock := next((lock for written, lock in locks if written >= since), None):
                    lock.unlink()
            record.unlink()
    return living


@contextmanager
def at_work(command: str) -> Iterator[None]:
    """Record that this command is using the working directory, until the block ends.

    Workflows may run side by side. Any other command needs the directory to itself.
    """
    pid, own = os.getpid(), RECORDS / f"{uuid.uuid4().hex}.json"
    write_json(own, Record(command, socket.gethostname(), KERNEL, MACHINE, pid, _started(pid))._asdict())
    try:
        with own.open("r+") as held:
            take(held)
            for file, other in clear_dead(own).items():
                advice = "" if other.kernel == KERNEL else f" If it has ended, delete {file.absolute()}."
                if {command, other.command} != {WORKFLOW}:
                    raise UserError(f"This directory is in use by {other}. Wait for it to end.{advice}")
                advice = advice and " If it has ended, run `snakemake --unlock` once."
                log.warning("This directory is also in use by %s, so its locks stay.%s", other, advice)
            yield
    finally:
        own.unlink(missing_ok=True)
