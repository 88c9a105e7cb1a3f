"""Handing a training job to `warm_server`, since starting torch takes as long as a small run's training.

The job's own process only waits for the outcome. It imports only the standard library, so it starts at once.
"""

import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any

FOLDER = "AVLEARN_WARM"  # the variable that names a folder which only this user can enter, for the server's socket
STARTED, KILLED = b"+", 128 + 9
# glibc would give a step's tensors back to the system, and taking them again costs a twentieth of the next step.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(512 << 20)}


def _connect(folder: Path) -> socket.socket:
    """The first job starts the server, and the others queue at its socket until it is ready."""
    address, connection = str(folder / "socket"), socket.socket(socket.AF_UNIX)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if connection.connect_ex(address):
            Path(address).unlink(missing_ok=True)
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(address)
                listener.listen(socket.SOMAXCONN)
                command = [sys.executable, "-m", "avlearn.jobs.warm_server", str(listener.fileno()), str(folder)]
                nowhere: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
                subprocess.Popen(command, **nowhere, pass_fds=[listener.fileno()], env=KEEP_MEMORY | dict(os.environ))
                connection.connect(address)
    return connection


def run(command: list[str]) -> int | None:
    """The job's exit status, or None if it has to run in this process."""
    if command[:1] != ["train"] or not os.environ.get(FOLDER):
        return None
    try:
        connection = _connect(Path(os.environ[FOLDER]))
        socket.send_fds(connection, [b"\n"], [0, 1, 2])
        connection.sendall(json.dumps([command, dict(os.environ)]).encode() + b"\n")
        if connection.recv(1) != STARTED:
            return None
    except OSError:  # a file system without sockets, or a server that has just ended
        return None
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the fork too, which reports it
    with connection:
        return status[0] if (status := connection.recv(1)) else KILLED
