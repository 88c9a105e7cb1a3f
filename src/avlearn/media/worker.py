"""One decoding process: the code that it runs, and the parent's handle on it.

It is a new program, never a fork, since a fork inherits every lock that the caller's other threads hold. Unlike
multiprocessing's `spawn`, it does not run the caller's script again, and it imports no torch.
"""

import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from avlearn.media.shared_blocks import SharedBlocks, nameless_file

# Ctrl-C is left to the parent, which then ends its workers.
START = f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); from {__name__} import serve; serve()"
START_SECONDS = 900  # importing from a busy network disk can take minutes
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"], "1"
)


class WorkerEnded(Exception):
    """The worker ended without an answer. `status` is its exit status, or None if it ran out of time."""

    def __init__(self, status: int | None) -> None:
        self.status = status


class Worker:
    """A decoding process. Only one thread may use it at a time, though any thread may `kill` it."""

    def __init__(self, block_bytes: int) -> None:
        self.blocks = SharedBlocks(nameless_file(), block_bytes)
        self._connection, far_end = Pipe()
        with far_end:
            inherited = far_end.fileno(), self.blocks.file.fileno()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", START, *map(str, [*inherited, block_bytes, os.getpid()])],
                stdin=subprocess.DEVNULL,
                pass_fds=inherited,
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            )
        self._has_started, self.is_ready = False, True  # a call that is broken off leaves it unfit for the next

    def call(self, function: Callable[..., Any], arguments: list[Any], block: int | None, seconds: float) -> Any:
        """`function(*arguments)`, with the block of that number as one more argument."""
        self.is_ready = False
        try:
            self._has_started = self._has_started or self._receive(START_SECONDS)
        except WorkerEnded:  # no video's fault
            raise ChildProcessError(f"A decoding process could not start (status {self.kill()}).") from None
        with suppress(OSError):  # it has ended, which receiving reports
            self._connection.send((function, arguments, block))
        result, error = self._receive(seconds)
        self.is_ready = True
        if error:
            raise error
        return result

    def _receive(self, seconds: float) -> Any:
        try:
            if self._connection.poll(seconds):
                return self._connection.recv()
        except (EOFError, OSError):
            raise WorkerEnded(self._process.wait()) from None
        raise WorkerEnded(None)

    def kill(self) -> int:
        self._process.kill()
        return self._process.wait()

    def close(self) -> None:
        self.kill()
        self._connection.close()
        self.blocks.file.close()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(1)
    os._exit(1)


def serve() -> None:
    socket, buffer, block_bytes, parent = map(int, sys.argv[1:])
    connection, blocks = Connection(socket), SharedBlocks(os.fdopen(buffer, "r+b"), block_bytes)
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    import avlearn.media.decode  # noqa: F401 (so that a broken library is not taken for a video that crashes it)

    with suppress(EOFError, ConnectionError):
        connection.send(True)
        while True:
            function, arguments, block = connection.recv()
            try:
                answer: tuple[Any, Any] = function(*arguments, *([] if block is None else [blocks.block(block)])), None
            except Exception as error:
                error.add_note(f"In the decoding process:\n{traceback.format_exc()}")
                answer = None, error
            connection.send(answer)
