"""Sharing a fixed number of cores between decoding and inference."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that drops its queued work when the block ends early."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def map_ahead[T, R](pool: Executor, function: Callable[[T], R], items: Iterable[T], ahead: int) -> Iterator[R]:
    """`map`, working at most `ahead` items in front of the consumer."""
    started = (pool.submit(function, item) for item in items)
    pending = deque(islice(started, ahead))
    while pending:
        result = pending.popleft().result()
        pending.extend(islice(started, 1))
        yield result
