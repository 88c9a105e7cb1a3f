"""Using reduced precision only where it gives float32's features."""

import logging
from typing import Protocol

import torch
from torch import Tensor

log = logging.getLogger(__name__)

MIN_COSINE = 0.999
CHECKED_ROWS = 16


class Runner(Protocol):
    reduced_precision: str | None

    def __call__(self, rows: Tensor, reduced: bool) -> Tensor: ...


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

    def __call__(self, rows: Tensor) -> Tensor:
        if not self._reduced:
            return self._runner(rows, False)
        sample = slice(None, None, -(-len(rows) // CHECKED_ROWS))
        reference = self._runner(rows[sample], False) if self._unchecked else None
        outputs = self._runner(rows, True)
        if reference is not None:
            self._unchecked = False
            cosines = torch.cosine_similarity(outputs[sample].flatten(1).double(), reference.flatten(1).double())
            self._cosine = round(cosines.nan_to_num(0).min().item(), 6)
            log.debug("%s: %s is at cosine %.5f to float32", self._name, self._runner.reduced_precision, self._cosine)
        # Half precision can overflow on a later clip.
        if (self._cosine is None or self._cosine >= MIN_COSINE) and outputs.isfinite().all():
            return outputs
        log.debug("%s: using float32", self._name)
        self._reduced = False
        return self._runner(rows, False)
