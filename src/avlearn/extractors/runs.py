"""Handing a long video's spans to the cores in runs, since a core can decode straight on from one to the next."""

from collections.abc import Callable, Iterable, Iterator

from avlearn.media.grid import Source

LONGEST_RUN = 8  # spans, which wait in memory for the networks


def _follows(before: Source | None, after: Source | None) -> bool:
    return bool(before and after and (before.path, before.end) == (after.path, after.start))


def runs_of[T](items: Iterable[T], source_of: Callable[[T], Source | None], threads: int) -> Iterator[list[T]]:
    """The first runs are short, so that even a short job has work for every core, and answers soon."""
    run = list[T]()
    for number, item in enumerate(items):
        longest = min(LONGEST_RUN, number // threads)
        if run and (len(run) >= longest or not _follows(source_of(run[-1]), source_of(item))):
            yield run
            run = []
        run.append(item)
    if run:
        yield run
