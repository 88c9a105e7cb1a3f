"""Training curves, for `tensorboard --logdir logs/tensorboard`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tensorboard.summary import Writer


@contextmanager
def curves(folder: Path) -> Iterator[Callable[[str, float, int], None]]:
    """A function that records a curve's value at a step, and shows it at once."""
    writer = Writer(str(folder))

    def record(name: str, value: float, step: int) -> None:
        writer.add_scalar(name, value, step)
        writer.flush()

    try:
        yield record
    finally:
        writer.close()
