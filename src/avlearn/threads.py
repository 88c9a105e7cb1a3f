"""Sharing a fixed number of cores between decoding and inference."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def thread_pool(threads: int, on_start: Callable[[], object] | None = None) -> Iterator[ThreadPoolExecutor]:
    """A pool that drops its queued work when the block ends early."""
    pool = ThreadPoolExecutor(threads, initializer=on_start)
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


def map_runs_ahead[T, R](
    pool: Executor, function: Callable[[T], R], runs: Iterable[list[T]], ahead: int, threads: int
) -> Iterator[R]:
    """`map` over the runs' items, with each run on one thread. It works `ahead` items in front, or a run a thread."""
    pending, items = deque[Future[list[R]]](), 0
    for run in runs:
        pending.append(pool.submit(lambda own: list(map(function, own)), run))
        items += len(run)
        while items > ahead and len(pending) > threads:
            results = pending.popleft().result()
            items -= len(results)
            yield from results
    while pending:
        yield from pending.popleft().result()
