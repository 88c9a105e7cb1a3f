"""Filling a planned batch, from where an earlier attempt stopped."""

import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from avlearn import watchdog
from avlearn.datasets.listing import check_unchanged
from avlearn.files import read_json
from avlearn.forecast import forecast
from avlearn.media.grid import Source
from avlearn.progress import progress
from avlearn.store import invocation, paths
from avlearn.store.batch import BatchWriter
from avlearn.store.ledger import Batch, Kind, Ledger
from avlearn.store.reader import BatchReader

log = logging.getLogger(__name__)


class Remainder:
    def __init__(self, folder: Path) -> None:
        self._batch = Batch(folder)
        self._inputs, spec = read_json(self._batch.inputs), self._batch.spec
        self.products = self._inputs["products"]
        self._writer = BatchWriter(self._batch.data, spec["clips"], self._inputs["timelines"])
        self._done = self._writer.written
        self.clips, self.files = spec["clips"][self._done :], self._inputs["files"][self._done :]
        spans = self._inputs["spans"][self._done :]
        self.sources = [Source(files[0][0], *span) for files, span in zip(self.files, spans, strict=True)]

    def precisions(self) -> dict[str, list[str]]:
        """Each backbone's precision in the latest rows, so that a resumed batch ends as an unbroken one would."""
        latest = self._writer.notes[-1] if self._writer.notes else {}
        return {key: sorted({entry["precision"] for entry in entries}) for key, entries in latest.items()}

    def reader(self, kind: Kind) -> BatchReader | None:
        names = self._inputs["batches"].get(kind)
        return BatchReader([Ledger(paths.STORE, kind).batch(name) for name in names]) if names else None

    def write(
        self, records: Iterable[dict[str, Any]], title: str, device: str = "cpu", note: Callable[[], Any] = dict
    ) -> None:
        """`device` is the setting under which the records are computed."""
        later = self._later_batches()
        unit = f"clips of these {1 + len(later)} batches" if later else "clips"
        left = len(self.clips) + sum(len(batch.spec["clips"]) for batch in later)
        records = forecast(records, left, unit, device)
        counted = progress(records, title, "clip", self._done + left, self._done)
        self._writer.write(self._checked(watchdog.steps(counted)), note)

    def _later_batches(self) -> list[Batch]:
        """The other batches of the same products that this start of the workflow has yet to fill."""
        others = (Batch(claim.parent) for claim in self._batch.folder.parent.glob("*/claim"))
        return [
            batch
            for batch in others
            if batch != self._batch and not batch.data.exists() and batch.is_claimed(invocation.current())
            if batch.spec["products"] == self._batch.spec["products"]
        ]

    def _checked(self, records: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        for record, files in zip(records, self.files, strict=True):
            for path, indexed in files:
                check_unchanged(path, indexed)
            if "error" in record:
                log.warning("skipping %s: %s", files[0][0], record["error"])
            yield record
