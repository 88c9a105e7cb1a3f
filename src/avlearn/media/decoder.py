"""Decoding in worker processes, so that a crash or a hang costs only its clip."""

import errno
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Self

import numpy as np

from avlearn import watchdog
from avlearn.media.decode import decode, duration
from avlearn.media.grid import DecodedClip, Source, Unreadable, Wanted, frames_bytes, frames_in
from avlearn.media.open_clip import Bookmark
from avlearn.media.worker import Worker, WorkerEnded

TIMEOUT_SECONDS = 1800
MAX_WORKERS = 64  # more than one process can serve, and few enough for the usual limit of 1,024 open files
_bookmark = Bookmark()  # each worker process has its own


def _decode_into(source: Source, wanted: Wanted, pairs: bool, block: np.ndarray) -> DecodedClip:
    return replace(decode(source, wanted, pairs, block, _bookmark), frames={})


class Decoder:
    """A context manager whose methods block, and may be called from any thread. Workers start as they are needed.

    Leave it before waiting for those threads: that ends their calls, however long a video would take.
    """

    def __init__(self, wanted: Wanted, workers: int, pairs: bool = False) -> None:
        self._wanted, self._pairs = wanted, pairs
        self._places, self._lock = threading.Semaphore(min(workers, MAX_WORKERS)), threading.Lock()
        self._idle, self._busy, self._is_open = list[Worker](), set[Worker](), False
        self._latest = threading.local()  # a thread keeps to its worker, which may have its video open

    def __enter__(self) -> Self:
        self._idle.append(Worker(frames_bytes(self._wanted)))  # it starts while the caller loads its networks
        self._is_open = True
        return self

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._is_open = False
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().close()

    def decode(self, source: Source) -> DecodedClip | Unreadable:
        def on(worker: Worker) -> DecodedClip:
            number, block = worker.blocks.lend()
            clip: DecodedClip = worker.call(_decode_into, [source, self._wanted, self._pairs], number, TIMEOUT_SECONDS)
            return replace(clip, frames=frames_in(block, self._wanted))

        return self._run(on, source)

    def duration(self, source: Source) -> float | Unreadable:
        return self.call(duration, source)

    def call[T](self, function: Callable[[Source], T], source: Source) -> T | Unreadable:
        """Call `function` on a clip in a worker, which imports the function's module."""
        return self._run(lambda worker: worker.call(function, [source], None, TIMEOUT_SECONDS), source)

    def _run[T](self, task: Callable[[Worker], T], source: Source) -> T | Unreadable:
        for _ in range(2):  # try twice, as a suspended job can time out, and a worker can be killed from outside
            try:
                with self._worker() as worker, watchdog.waiting():
                    return task(worker)
            except Unreadable as reason:
                return Unreadable(*reason.args)  # a traceback would keep a block of shared memory in use
            except WorkerEnded as ended:
                status = ended.status
        if status is None:
            return Unreadable(f"decoding took more than {TIMEOUT_SECONDS // 60} minutes")
        if status in (-signal.SIGKILL, -signal.SIGTERM):  # from outside, so not the file's fault
            raise OSError(errno.EINTR, "Its decoder was killed, perhaps for memory", source.path)
        return Unreadable("it crashes the decoder")

    @contextmanager
    def _worker(self) -> Iterator[Worker]:
        with self._places:
            with self._lock:
                if not self._is_open:
                    raise RuntimeError("The decoder is closed.")
                self._idle.sort(key=lambda each: each is getattr(self._latest, "worker", None))
                worker = self._latest.worker = self._idle.pop() if self._idle else Worker(frames_bytes(self._wanted))
                self._busy.add(worker)
            try:
                yield worker
            finally:
                with self._lock:
                    self._busy.remove(worker)
                    if self._is_open and worker.is_ready:
                        self._idle.append(worker)
                    else:
                        worker.close()
