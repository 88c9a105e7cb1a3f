"""Progress with rate and time left, on a terminal or in a cluster log."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(items: Iterable[T], title: str, unit: str, total: int | None = None, done: int = 0) -> Iterable[T]:
    """Show a bar once the loop has lasted a few seconds; redraw it rarely if stderr is a file."""
    interval = 0.5 if sys.stderr.isatty() else 30
    return tqdm(items, title, total, unit=unit, initial=done, delay=3, mininterval=interval, smoothing=0.05)


def in_units(size: int) -> str:
    """Bytes, as in 3.20MB."""
    return str(tqdm.format_sizeof(size, "B"))
