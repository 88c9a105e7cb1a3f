"""Ending a job that has stopped making progress, with its threads' stacks in its log.

A thread of the job reports progress to a process of its own. That process needs nothing from a job whose threads are
all stuck, and it counts its looks rather than the hours, so a job that is suspended with it is not blamed.
"""

import faulthandler
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

STALL_MINUTES, LOOKS = 30, 60
# A job is computing if it has used this much processor time since its last report. Idle threads use less.
WORK_SECONDS = 0.5

_stepped = threading.Event()
_waits, _loops, _locks = list[Any](), list[Any](), list[Any]()  # an entry for each that is under way


@contextmanager
def _under_way(kind: list[Any], entry: object = None) -> Iterator[None]:
    kind.append(entry)
    try:
        yield
    finally:
        _stepped.set()
        kind.remove(entry)


def waiting() -> AbstractContextManager[None]:
    """Do not count this block as a hang. Use it for a wait that has its own limit, or that is for another job."""
    return _under_way(_waits)


def showing_progress_on(lock: Path) -> AbstractContextManager[None]:
    """Touch a lock's file as long as this job makes progress, for those who wait for it."""
    return _under_way(_locks, lock)


def stall_minutes() -> float:
    return float(os.environ.get("AVLEARN_STALL_MINUTES") or STALL_MINUTES)


def steps[T](items: Iterable[T]) -> Iterator[T]:
    """Count only finished steps as progress during this loop.

    Elsewhere any computing counts, but a job that waits for a stuck GPU keeps its processor busy too.
    """
    with _under_way(_loops):
        for item in items:
            _stepped.set()
            yield item


def _report(pipe: int, interval: float, done: threading.Event) -> None:
    reported = 0.0
    while not done.wait(interval):
        worked = time.process_time() - time.thread_time()
        if _stepped.is_set() or _waits or (not _loops and worked - reported > WORK_SECONDS):
            _stepped.clear()
            reported = worked
            with suppress(OSError):
                os.write(pipe, b".")
                for lock in list(_locks):
                    os.utime(lock)


@contextmanager
def watched(log: Path) -> Iterator[None]:
    minutes = stall_minutes()
    command, done = [sys.executable, "-IS", __file__, str(os.getpid()), str(minutes), str(log)], threading.Event()
    with log.open("a") as stacks, subprocess.Popen(command, stdin=subprocess.PIPE) as watcher:
        assert watcher.stdin
        faulthandler.register(signal.SIGUSR2, stacks)
        reporter = threading.Thread(target=_report, args=[watcher.stdin.fileno(), 60 * minutes / LOOKS, done])
        reporter.start()
        try:
            yield
        finally:
            done.set()
            reporter.join()
            watcher.kill()
            faulthandler.unregister(signal.SIGUSR2)


def _watch(job: int, minutes: float, log: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    silent = 0
    while silent < LOOKS:
        silent = 0 if select.select([sys.stdin], [], [], 60 * minutes / LOOKS)[0] else silent + 1
        if os.getppid() != job or (not silent and not os.read(sys.stdin.fileno(), 4096)):
            return
    kept = log.with_suffix(".stalled")  # a retry deletes the log
    try:
        with log.open("a", encoding="utf-8") as file:
            file.write(
                f"ERROR A job made no progress for {minutes:g} minutes, and was ended. Run the same command to go on "
                f"from what it saved. These stacks are also in {kept}.\n"
            )
        os.kill(job, signal.SIGUSR2)
        time.sleep(1)
        kept.write_bytes(log.read_bytes())
    finally:
        os.kill(job, signal.SIGKILL)


if __name__ == "__main__":
    _watch(int(sys.argv[1]), float(sys.argv[2]), Path(sys.argv[3]))
