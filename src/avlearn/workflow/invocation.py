"""One start of Snakemake in a working directory: what it clears up first, and the locks that it and its jobs hold.

All locks are the kernel's, so they end with a killed process.
"""

import fcntl
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from avlearn.errors import UserError
from avlearn.files import write_text

STATE = Path(".snakemake", "avlearn")
# Snakemake takes an output that it has no record of to be up to date. This file is lost with those records,
# and is then newer than every output, which reruns the rules that have it as an input.
RECORDS_BEGAN = STATE / "began"
_held: list[IO[str]] = []


def _lock_file() -> IO[str]:
    STATE.mkdir(parents=True, exist_ok=True)
    return (STATE / "running").open("a+")


def begin() -> None:
    os.environ["AVLEARN_INVOCATION"] = uuid.uuid4().hex
    _held.append(file := _lock_file())
    # With no other run alive, Snakemake's lock files are a killed run's, and would stop this one.
    with suppress(OSError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        for stale in STATE.parent.glob("locks/*.lock"):
            stale.unlink()
    with suppress(OSError):  # some cluster file systems have no locks
        fcntl.flock(file, fcntl.LOCK_SH)
    if not RECORDS_BEGAN.exists():
        write_text(RECORDS_BEGAN, "")


def current() -> str:
    """The same in Snakemake and in the jobs that it starts."""
    return os.environ.get("AVLEARN_INVOCATION", "")


def token(name: str, renew: bool) -> str:
    """A value that stays until it is renewed. As a rule's parameter, it reruns the rule once."""
    if renew or not (STATE / name).exists():
        write_text(STATE / name, uuid.uuid4().hex)
    return (STATE / name).read_text()


@contextmanager
def alone() -> Iterator[None]:
    """Keep the workflow out of this directory for the block."""
    with _lock_file() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError("The workflow is running in this directory. Wait for it to end.") from None
        yield
