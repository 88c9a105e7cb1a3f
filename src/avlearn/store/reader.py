"""Reading clips' rows from whichever batches hold them."""

from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np
import zarr

from avlearn.store.arrays import array, open_group, read_rows, read_spans
from avlearn.store.ledger import Batch


class BatchReader:
    def __init__(self, batches: list[Batch]) -> None:
        self._batches = batches
        self._groups = [open_group(batch.data) for batch in batches]
        self._array = cache(lambda number, name: array(self._groups[number], name))
        self._places: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self.errors: dict[str, str] = {}
        for number, batch in enumerate(batches):
            errors = read_rows(self._array(number, "error")).tolist()
            for row, (clip, error) in enumerate(zip(batch.spec["clips"], errors, strict=True)):
                self._places[clip].append((number, row))
                if error:
                    self.errors[clip] = error

    def notes(self) -> list[Any]:
        return [note for group in self._groups for note in group.attrs.asdict()["notes"]]  # type: ignore[union-attr]

    def _locate(self, clips: list[str], product: str | None) -> dict[int, list[tuple[int, int]]]:
        """By batch: each clip's position in `clips`, and its row there."""
        by_batch = defaultdict(list)
        for position, clip in enumerate(clips):
            number, row = next(
                place
                for place in self._places[clip]
                if not product or product in self._batches[place[0]].spec["products"]
            )
            by_batch[number].append((position, row))
        return by_batch

    def read_timelines(self, clips: list[str], product: str) -> list[np.ndarray]:
        timelines: dict[int, np.ndarray] = {}
        for number, places in self._locate(clips, product).items():
            positions, rows = np.array(places).T
            counts = read_rows(self._array(number, f"{product}_steps"))
            timelines |= dict(zip(positions, read_spans(self._array(number, product), counts, rows), strict=True))
        return [timelines[position] for position in range(len(clips))]

    def read(self, clips: list[str], name: str, product: str | None = None) -> np.ndarray:
        """The array `name` for readable clips, from batches that hold `product`, or from any."""
        by_batch = self._locate(clips, product)
        like: zarr.Array = self._array(next(iter(by_batch)), name)
        values = np.empty((len(clips), *like.shape[1:]), like.dtype)
        for number, places in by_batch.items():
            positions, rows = np.array(places).T
            values[positions] = read_rows(self._array(number, name), rows)
        return values
