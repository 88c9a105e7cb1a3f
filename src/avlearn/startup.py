"""Shortening the start of a command or a job."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Keep the garbage collector away from the objects made in this block, which must live until the program ends.

    Otherwise a fifth of the time of importing torch and exiting goes on searching torch's objects for garbage.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(_before_exit)


def _before_exit() -> None:
    if "triton" in sys.modules:  # torch may import it, and it prints pages about leaks unless it is collected
        gc.unfreeze()
    else:
        gc.freeze()  # for what was imported later
