"""Stands in for decoding in a worker, and fails as the source's path asks. Workers import it, so it stays light."""

import errno
import os
import signal
import threading
import time
from pathlib import Path

from avlearn.media.decoder import _decode_into

LIBRARY_LOCK = threading.Lock()


def decode_into(source, *arguments):
    faults = {"crash": lambda: os._exit(139), "hang": lambda: time.sleep(600), "kill": lambda: signal.raise_signal(9)}
    if source.path == "stalled":
        raise OSError(errno.ETIMEDOUT, "Connection timed out")
    if (asleep := Path(f"{source.path}.asleep")).exists():
        asleep.unlink()
        time.sleep(600)
    with LIBRARY_LOCK:
        return faults[source.path]() if source.path in faults else _decode_into(source, *arguments)
