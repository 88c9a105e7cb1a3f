"""A process that has imported torch and read the features, and that forks once for each training job.

A fork leaves nothing behind, so a run's result does not depend on the runs before it. The server never computes or
opens a GPU, because neither torch's threads nor CUDA would survive the fork.
"""

import atexit
import json
import multiprocessing
import os
import select
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from avlearn.jobs import runner
from avlearn.jobs.warm_start import STARTED
from avlearn.startup import lasting_objects
from avlearn.store.run import Run

LOOK_SECONDS, IDLE_SECONDS = 0.1, 30


def _end_with(connection: socket.socket) -> None:
    """Whoever kills the job's own process means to kill the job."""
    with suppress(OSError):
        connection.recv(1)
    os.kill(os.getpid(), signal.SIGKILL)


def _do(
    listener: socket.socket,
    connection: socket.socket,
    streams: list[int],
    command: list[str],
    variables: dict[str, str],
) -> None:
    import torch

    listener.close()
    if torch.cuda._is_in_bad_fork():  # a library opened the GPU as it was imported
        return
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    os.environ.clear()
    os.environ.update(variables)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    connection.sendall(STARTED)
    threading.Thread(target=_end_with, args=[connection], daemon=True).start()
    status = runner.run_command(command)
    atexit._run_exitfuncs()  # such as those of a logger that a user's method has started
    sys.stdout.flush()
    connection.sendall(bytes([status]))


def _prepare(job: str) -> None:
    with lasting_objects(), suppress(Exception):  # the job meets the same error itself, and reports it
        import torch

        from avlearn.jobs import train

        torch.set_num_threads(1)
        train.prepare(Run.model_validate(json.loads(job)["arguments"][0]))


def serve(listener: socket.socket, folder: Path) -> None:
    """Until the workflow removes `folder`, or has sent nothing for a while."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # so that asking whether there is a GPU does not open it
    forks, last_busy = multiprocessing.get_context("fork"), time.monotonic()
    while folder.exists() and time.monotonic() - last_busy < IDLE_SECONDS:
        if select.select([listener], [], [], LOOK_SECONDS)[0]:
            with listener.accept()[0] as connection, connection.makefile("rb") as request:
                streams = socket.recv_fds(connection, 1, 3)[1]
                if (line := request.readline()).endswith(b"\n"):
                    command, variables = json.loads(line)
                    _prepare(command[1])
                    forks.Process(target=_do, args=[listener, connection, streams, command, variables]).start()
                for stream in streams:
                    os.close(stream)
        if multiprocessing.active_children():
            last_busy = time.monotonic()


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), Path(sys.argv[2]))
