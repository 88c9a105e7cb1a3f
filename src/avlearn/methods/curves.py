"""Training curves, for `tensorboard --logdir logs/tensorboard`."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from avlearn.errors import UserError
from avlearn.extras import require

log = logging.getLogger(__name__)


@contextmanager
def curves(folder: Path, hidden: Collection[str] = ()) -> Iterator[Callable[[str, float, int], None]]:
    """A function that records a curve's value at a step, and shows it at once."""
    try:
        require("tensorboard")
    except UserError as advice:
        log.debug("%s", advice)
        yield lambda name, value, step: None
        return
    from tensorboard.summary import Writer

    with closing(Writer(str(folder))) as writer:

        def record(name: str, value: float, step: int) -> None:
            if name not in hidden:
                writer.add_scalar(name, value, step)
                writer.flush()

        yield record
