"""Progress with the time left: a bar on a terminal, and elsewhere a plain line now and then."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from operator import length_hint

from tqdm import tqdm

from avlearn.phrases import counted, in_words

log = logging.getLogger(__name__)

# The environment variable that is set while the workflow's display has the terminal. Jobs find in it a folder for
# what they have to say.
DISPLAY = "AVLEARN_DISPLAY"
TICK = logging.DEBUG - 5  # the level of progress that is only for that display
FIRST_LINE_SECONDS = 30


def progress[T](items: Iterable[T], title: str, unit: str, total: int | None = None, done: int = 0) -> Iterable[T]:
    """Shows nothing until the loop has lasted a while."""
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        return tqdm(items, title, total, unit=unit, initial=done, delay=3, mininterval=0.5, smoothing=0.05, leave=False)
    return _logged(items, title, unit, total or length_hint(items), done)


def _logged[T](items: Iterable[T], title: str, unit: str, total: int, done: int) -> Iterator[T]:
    # The clock starts at the first item, whose time may include loading a network.
    started, ticked, next_line = 0.0, 0.0, float(FIRST_LINE_SECONDS)
    for count, item in enumerate(items):
        yield item
        started = started or time.monotonic()
        if (elapsed := time.monotonic() - started) > ticked + 1 and count:
            left, ticked = total - done - count - 1, elapsed
            of_total = f"{done + count + 1:,} of {counted(total, unit)}, with {in_words(left * elapsed / count)} left"
            level, next_line = (logging.INFO, 2 * elapsed) if elapsed > next_line else (TICK, next_line)
            log.log(level, "%s: %s", title, of_total if left >= 0 else counted(done + count + 1, unit))
    if ticked:
        log.log(TICK, "")


def in_units(size: int) -> str:
    """Bytes, as in 3.20MB."""
    return str(tqdm.format_sizeof(size, "B"))
