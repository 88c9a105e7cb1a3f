"""Using reduced precision only where it gives float32's features."""

import logging
from typing import Protocol

import torch
from torch import Tensor

from avlearn.extractors.outputs import Outputs, each_of

log = logging.getLogger(__name__)

EXACT = "float32"
MIN_COSINE = 0.999
CHECKED_ROWS = 16


class Runner(Protocol):
    reduced_precisions: list[str]  # to try in turn

    def prepare(self, example: Tensor) -> None:
        """Drop the precisions that do not suit the network."""

    def __call__(self, rows: Tensor, precision: str) -> Outputs: ...


class CheckedRunner:
    """Compares each reduced precision with float32 on rows spread over the first clips, and keeps one that agrees."""

    def __init__(self, name: str, runner: Runner, established: list[str]) -> None:
        """`established` is what this backbone has already been run in. With one precision alone, it stays so."""
        self._name, self._runner = name, runner
        self._trusted = established[0] if len(established) == 1 else None
        is_settled = self._trusted in (EXACT, *runner.reduced_precisions)
        self._refused = set(runner.reduced_precisions) - {self._trusted} if is_settled else set()
        self._cosine: float | None = None

    @property
    def _precision(self) -> str:
        return next((each for each in self._runner.reduced_precisions if each not in self._refused), EXACT)

    @property
    def record(self) -> dict[str, str | float | None]:
        """The precision in use, and the lowest cosine that the latest check saw."""
        return {"precision": self._precision, "cosine": self._cosine}

    def __call__(self, rows: Tensor) -> Outputs:
        self._runner.prepare(rows[:1])
        sample = slice(None, None, -(-len(rows) // CHECKED_ROWS))
        is_checked = self._precision not in (EXACT, self._trusted)
        reference = self._runner(rows[sample], EXACT) if is_checked else None
        while (precision := self._precision) != EXACT:
            outputs = self._runner(rows, precision)
            agrees = reference is None or self._agrees(outputs, sample, reference)
            # Half precision can overflow on a later clip.
            if agrees and all(own.isfinite().all() for own in each_of(outputs)):
                self._trusted = precision
                return outputs
            log.debug("%s: giving up %s", self._name, precision)
            self._refused |= {precision} if is_checked else set(self._runner.reduced_precisions)
        return reference if reference is not None and len(rows) <= CHECKED_ROWS else self._runner(rows, EXACT)

    def _agrees(self, outputs: Outputs, sample: slice, reference: Outputs) -> bool:
        cosines = [
            torch.cosine_similarity(own[sample].flatten(1).double(), exact.flatten(1).double())
            for own, exact in zip(each_of(outputs), each_of(reference), strict=True)
        ]
        self._cosine = round(torch.cat(cosines).nan_to_num(0).min().item(), 6)
        log.debug("%s: %s is at cosine %.5f to float32", self._name, self._precision, self._cosine)
        return self._cosine >= MIN_COSINE
