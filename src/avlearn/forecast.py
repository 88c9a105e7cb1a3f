"""Saying early in long work how long it will take."""

import logging
import time
from collections.abc import Iterable, Iterator

from avlearn.phrases import in_words

log = logging.getLogger(__name__)

MEASURED_SECONDS = 10
WORTH_SAYING_SECONDS = 120


def forecast[T](items: Iterable[T], total: int, unit: str, device: str) -> Iterator[T]:
    """Time the first items, and say how long `total` of them will take. `device` is the user's setting.

    The clock starts at the first item, whose time includes loading the networks.
    """
    remaining, started = iter(items), 0.0
    for done, item in enumerate(remaining):
        started = started or time.monotonic()
        if (elapsed := time.monotonic() - started) > MEASURED_SECONDS and done:
            left = total - done - 1
            if (seconds := left * elapsed / done) > WORTH_SAYING_SECONDS:
                log.info("At this pace, the %s %s that are left take %s.", f"{left:,}", unit, in_words(seconds))
            if device == "auto":  # jobs that only plan or decode need not wait for torch
                from avlearn.devices import check_cpu_time

                check_cpu_time(device, seconds)
            yield item
            break
        yield item
    yield from remaining
