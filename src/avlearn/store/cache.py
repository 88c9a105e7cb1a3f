"""The store in the user's cache. Its batches are like a working directory's, but old ones go when it is full.

It takes no locks. A batch appears whole and goes whole, and a reader that loses one only has more to extract.
"""

import logging
import math
import os
from collections import defaultdict
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from avlearn.errors import DamagedStore, UserError
from avlearn.files import atomic, read_json, remove, sweep, write_json
from avlearn.hashing import digest
from avlearn.media.grid import Record
from avlearn.store.batch import FACTS, BatchWriter
from avlearn.store.ledger import Batch, Ledger
from avlearn.store.reader import BatchReader
from avlearn.user_cache import private_store, writing_to_cache

log = logging.getLogger(__name__)

LIMIT_GB, DISK_BLOCK = "10", 4096


def _limit() -> float:
    text = os.environ.get("AVLEARN_CACHE_GB") or LIMIT_GB
    with suppress(ValueError):
        if float(text) >= 0:
            return 1e9 * float(text)
    raise UserError(f"AVLEARN_CACHE_GB should be a number of gigabytes, such as 2.5, not '{text}'.")


def _on_disk(path: Path) -> int:
    return sum(DISK_BLOCK * math.ceil(each.stat().st_size / DISK_BLOCK) for each in [path, *path.rglob("*")])


def precisions_of(batch: Batch, product: str) -> set[str]:
    notes = read_json(batch.data / "zarr.json")["attributes"]["notes"]
    return {entry["precision"] for note in notes for entry in note.get(product, [])}


class Cache:
    def __init__(self) -> None:
        self._folder, self._limit = private_store(), _limit()
        self.fingerprints, self._ledger = self._folder / "fingerprints", Ledger(self._folder, "features")
        for folder in (self._folder.parent, self._folder, *self._folder.glob("*/"), *self.fingerprints.glob("*/")):
            sweep(folder)
        self._holders: dict[str, list[Batch]] = defaultdict(list)
        self._used: set[Path] = set()
        self._opened = self._folder.stat().st_ctime
        for batch in self._ledger.batches():
            self._note(batch)

    def _note(self, batch: Batch) -> None:
        with suppress(OSError, ValueError):
            for clip in batch.spec["clips"]:
                self._holders[clip].append(batch)

    def digests(self, root: Path) -> Path:
        """The file that remembers the content of the videos under `root`."""
        with suppress(FileNotFoundError):
            os.utime(file := self._folder / "hashes" / digest(str(root)))
        return file

    def read(
        self, clips: list[str], product: str, is_timeline: bool = False, only_float32: bool = False
    ) -> tuple[dict[str, Record], set[str]]:
        """The records of the clips that it holds, and the precisions that they were computed in."""
        rows: dict[Batch, list[str]] = defaultdict(list)
        for clip in dict.fromkeys(clips):
            for batch in (batch for batch in self._holders.get(clip, []) if product in batch.spec["products"]):
                rows[batch].append(clip)
        found, precisions = dict[str, Record](), set[str]()
        for batch, held in rows.items():
            try:
                own, wanted = precisions_of(batch, product), [clip for clip in held if clip not in found]
                if wanted and not (only_float32 and own != {"float32"}):
                    records = _records(BatchReader([batch]), wanted, product, is_timeline)
                    os.utime(batch.marker)  # marks its use, and fails if it was removed while it was read
                    found, precisions = found | records, precisions | own
                    self._used.add(batch.folder)
            except (DamagedStore, OSError, ValueError, KeyError):
                remove(batch.folder)
        return found, precisions

    def write(self, records: dict[str, Record], products: list[str], timelines: list[str], note: Any) -> None:
        spec = {"clips": list(records), "products": products}
        batch = self._ledger.batch(digest(spec, note))
        # The cache may be emptied meanwhile, which takes the scratch folder with it.
        with (
            writing_to_cache(),
            suppress(FileNotFoundError, DamagedStore),
            atomic(batch.folder, first_wins=True) as scratch,
        ):
            write_json(scratch / "spec.json", spec)
            BatchWriter(Batch(scratch).data, spec["clips"], timelines).write(records.values(), lambda: note)
            Batch(scratch).marker.write_text(str(_on_disk(scratch) + DISK_BLOCK))
        self._note(batch)
        self._used.add(batch.folder)
        self.trim()

    def trim(self) -> None:
        """Remove what was used longest ago, until the rest is within the limit."""
        entries = []
        files = (path for kind in ("hashes", "moments", "backbones") for path in self._folder.glob(f"{kind}/*"))
        for path in [*files, *self.fingerprints.glob("*/*"), *self._ledger.folder.glob("*")]:
            # A scratch name belongs to a command that is still at work, unless it is a day old.
            with suppress(OSError, ValueError):
                marker, is_scratch = Batch(path).marker, path.name.startswith(".")
                if is_scratch or not marker.exists():
                    if not is_scratch or path.stat().st_mtime < self._opened - 86_400:
                        entries.append((path.stat().st_mtime, _on_disk(path), path))
                else:
                    entries.append((marker.stat().st_mtime, int(marker.read_text()), path))
        excess = sum(size for _, size, _ in entries) - self._limit
        for _, size, path in sorted(entries):
            if excess <= 0:
                break
            remove(path)
            excess -= size
            if path in self._used and self._limit:
                _say_it_is_too_small(self._limit)


@cache
def _say_it_is_too_small(limit: float) -> None:
    log.info("These videos do not all fit in the cache's %g GB. AVLEARN_CACHE_GB sets another limit.", limit / 1e9)


def _records(reader: BatchReader, clips: list[str], product: str, is_timeline: bool) -> dict[str, Record]:
    columns = {fact: reader.read(clips, fact).tolist() for fact in FACTS if fact != "error"}
    columns[product] = reader.read_timelines(clips, product) if is_timeline else reader.read(clips, product)
    return {clip: {name: values[row] for name, values in columns.items()} for row, clip in enumerate(clips)}
