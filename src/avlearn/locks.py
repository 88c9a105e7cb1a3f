"""Locks that keep two jobs from doing the same work. They are the kernel's, so they end with a killed process.

No store relies on them: on many cluster file systems they hold within one node only, or not at all.
"""

import fcntl
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import IO

from avlearn import watchdog
from avlearn.errors import UserError

log = logging.getLogger(__name__)

LOOK_SECONDS, SILENT_LOOKS = 0.05, 20


def take(file: IO[str]) -> bool:
    """Lock an open file until it is closed. False if another holds it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, BlockingIOError)  # any other error says that there are no locks here
    return True


@contextmanager
def holding(what: str, *paths: Path) -> Iterator[Path]:
    """Hold the first of `paths` that is free. `what` says, for the user, what another holder is doing."""
    with ExitStack() as stack:
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        files = {path: stack.enter_context(path.open("a")) for path in paths}
        with watchdog.waiting():
            taken = _wait(what, files)
        with watchdog.showing_progress_on(taken):
            yield taken


def _wait(what: str, files: Mapping[Path, IO[str]]) -> Path:
    # A little longer than the holder's own watchdog allows it, which then frees the lock.
    minutes, looks, last_sign, signs = 1.1 * watchdog.stall_minutes(), count(), 0, list[int]()
    while not (taken := next((path for path, file in files.items() if take(file)), None)):
        if (look := next(looks)) == SILENT_LOOKS:
            log.warning("Waiting for another job, which is %s.", what)
        if (now := [path.stat().st_mtime_ns for path in files]) != signs:
            last_sign, signs = look, now
        if (look - last_sign) * LOOK_SECONDS > 60 * minutes:
            raise UserError(
                f"Another job is {what}, and has made no progress for {minutes:.0f} minutes. It may be suspended. "
                f"End it, and run the command again. `fuser {next(iter(files))}` gives its process number."
            )
        time.sleep(LOOK_SECONDS)
    return taken
