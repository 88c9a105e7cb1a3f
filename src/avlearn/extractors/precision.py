"""Using reduced precision only where it gives float32's features."""

import logging
from typing import Protocol

import torch
from torch import Tensor

from avlearn.extractors.outputs import Outputs, each_of

log = logging.getLogger(__name__)

MIN_COSINE = 0.999
CHECKED_ROWS = 16


class Runner(Protocol):
    reduced_precision: str | None

    def __call__(self, rows: Tensor, reduced: bool) -> Outputs: ...


class CheckedRunner:
    """Compares the two precisions on rows spread over the first clips, and keeps to float32 if they differ."""

    def __init__(self, name: str, runner: Runner, established: list[str]) -> None:
        """`established` is what this backbone has already been run in. With float32 alone, it stays so."""
        self._name, self._runner = name, runner
        self._reduced = runner.reduced_precision is not None and established != ["float32"]
        self._unchecked = established != [runner.reduced_precision]
        self._cosine: float | None = None

    @property
    def record(self) -> dict[str, str | float | None]:
        """The precision in use, and the lowest cosine that the check saw."""
        return {"precision": (self._reduced and self._runner.reduced_precision) or "float32", "cosine": self._cosine}

    def __call__(self, rows: Tensor) -> Outputs:
        if not self._reduced:
            return self._runner(rows, False)
        sample = slice(None, None, -(-len(rows) // CHECKED_ROWS))
        reference = self._runner(rows[sample], False) if self._unchecked else None
        outputs = self._runner(rows, True)
        if reference is not None:
            self._unchecked = False
            cosines = [
                torch.cosine_similarity(own[sample].flatten(1).double(), exact.flatten(1).double())
                for own, exact in zip(each_of(outputs), each_of(reference), strict=True)
            ]
            self._cosine = round(torch.cat(cosines).nan_to_num(0).min().item(), 6)
            log.debug("%s: %s is at cosine %.5f to float32", self._name, self._runner.reduced_precision, self._cosine)
        # Half precision can overflow on a later clip.
        is_finite = all(own.isfinite().all() for own in each_of(outputs))
        if (self._cosine is None or self._cosine >= MIN_COSINE) and is_finite:
            return outputs
        log.debug("%s: using float32", self._name)
        self._reduced = False
        return self._runner(rows, False)
