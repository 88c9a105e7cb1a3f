"""Decoding in worker processes, so that a crash or a hang costs only its clip."""

import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from pebble import ProcessExpired, ProcessPool

from avlearn.media.decode import decode
from avlearn.media.grid import DecodedClip, Source, Unreadable, Wanted

TIMEOUT_SECONDS = 1800


@contextmanager
def decoder(wanted: Wanted, workers: int) -> Iterator[Callable[[Source], DecodedClip | Unreadable]]:
    """Yield a function that decodes one clip, or says why not. Call it from up to `workers` threads."""
    pool = ProcessPool(workers, initializer=torch.set_num_threads, initargs=[1], context=multiprocessing.get_context())

    def decode_in_worker(source: Source, retry: bool = True) -> DecodedClip | Unreadable:
        try:
            return pool.schedule(decode, [source, wanted], timeout=TIMEOUT_SECONDS).result()
        except Unreadable as reason:
            return reason
        except TimeoutError:
            return Unreadable(f"decoding took more than {TIMEOUT_SECONDS // 60} minutes")
        except ProcessExpired:
            # The worker may have been killed from outside, which is not the file's fault.
            return decode_in_worker(source, retry=False) if retry else Unreadable("it crashes the decoder")

    try:
        pool.schedule(int).result()  # forks the workers now, before any network is loaded
        yield decode_in_worker
    finally:
        pool.stop()
        pool.join()
