"""Decoding in worker processes, so that a crash or a hang costs only its clip."""

import errno
import gc
import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self, TypeVar

import torch
from pebble import ProcessExpired, ProcessPool

from avlearn.media.decode import decode, duration
from avlearn.media.grid import DecodedClip, Source, Unreadable, Wanted

TIMEOUT_SECONDS = 1800
T = TypeVar("T")

if hasattr(os, "register_at_fork"):
    # A forked worker that collects its parent's garbage, such as a codec, waits forever for threads it lacks.
    os.register_at_fork(after_in_child=gc.freeze)


def _start_worker() -> None:
    torch.set_num_threads(1)

    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()


def _into_file(file: Path, function: Callable[..., Any], arguments: list[Any]) -> None:
    with file.open("wb") as stream:
        pickle.dump(function(*arguments), stream, protocol=5)


class Decoder:
    """A context manager whose methods block, and may be called from up to `workers` threads at once."""

    def __init__(self, wanted: Wanted, workers: int, pairs: bool = False) -> None:
        self._wanted, self._workers, self._pairs = wanted, workers, pairs

    def __enter__(self) -> Self:
        self._folder = tempfile.TemporaryDirectory(prefix="avlearn-")
        self._pool = ProcessPool(self._workers, initializer=_start_worker, context=multiprocessing.get_context())
        self._pool.schedule(int).result()  # forks the workers now, before any network is loaded
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.stop()
        self._pool.join()
        self._folder.cleanup()

    def decode(self, source: Source) -> DecodedClip | Unreadable:
        return self._run(decode, [source, self._wanted, self._pairs])

    def duration(self, source: Source) -> float | Unreadable:
        return self._run(duration, [source])

    def _run(self, function: Callable[..., T], arguments: list[Any], retry: bool = True) -> T | Unreadable:
        # The pool's one pipe would take as long over a clip's frames as decoding them does, for all workers in turn.
        file = Path(self._folder.name, uuid.uuid4().hex)
        try:
            self._pool.schedule(_into_file, [file, function, arguments], timeout=TIMEOUT_SECONDS).result()
            with file.open("rb") as stream:
                result: T = pickle.load(stream)
        except Unreadable as reason:
            return reason
        except TimeoutError as error:
            if error.errno == errno.ETIMEDOUT:  # from a network disk, not from the pool
                raise
            if retry:  # the pool's clock runs on while a laptop sleeps or a job is suspended
                return self._run(function, arguments, retry=False)
            return Unreadable(f"decoding took more than {TIMEOUT_SECONDS // 60} minutes")
        except ProcessExpired as ended:
            if retry:
                return self._run(function, arguments, retry=False)
            if ended.exitcode in (-signal.SIGKILL, -signal.SIGTERM):  # from outside, so not the file's fault
                raise OSError(errno.EINTR, "Its decoder was killed, perhaps for memory", arguments[0].path) from None
            return Unreadable("it crashes the decoder")
        finally:
            file.unlink(missing_ok=True)
        return result
