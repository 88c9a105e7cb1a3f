"""The batches that exist or are planned, and the planning of new ones. Imports neither torch nor Zarr."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from filelock import FileLock

from avlearn.files import read_json, write_json
from avlearn.hashing import digest

Kind = Literal["features", "frames", "flow"]


@dataclass(frozen=True)
class Batch:
    """A folder named by the digest of its spec: these clips, these products (backbones, geometries, or flow)."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def data(self) -> Path:
        return self.folder / "data.zarr"

    @property
    def marker(self) -> Path:
        """Stands for the data in the workflow, which deletes a job's outputs before running it."""
        return self.folder / "done"

    @property
    def inputs(self) -> Path:
        """Where the clips are now. Rewritten by each plan until the batch is whole."""
        return self.folder / "inputs.json"

    @cached_property
    def spec(self) -> dict[str, list[str]]:
        spec: dict[str, list[str]] = read_json(self.folder / "spec.json")
        return spec

    @property
    def is_lost(self) -> bool:
        return not (self.folder / "spec.json").exists() or (self.marker.exists() and not self.data.exists())


class Ledger:
    def __init__(self, store: Path, kind: Kind) -> None:
        self.folder = store / kind

    def batch(self, name: str) -> Batch:
        return Batch(self.folder / name)

    def cover(self, clips: list[str], products: list[str], batch_clips: int) -> list[Batch]:
        """Batches that hold every product of every clip: those there are, and new ones for what they lack."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            lacking = {clip: set(products) for clip in clips}
            chosen = []
            for batch in self._usable(set(clips), set(products)):
                offered = set(batch.spec["products"])
                if served := [lacking[clip] for clip in batch.spec["clips"] if lacking.get(clip, set()) & offered]:
                    chosen.append(batch)
                    for needs in served:
                        needs -= offered
            by_need = defaultdict(list)
            for clip, needs in lacking.items():
                if needs:
                    by_need[tuple(sorted(needs))].append(clip)
            for need, members in by_need.items():
                for start in range(0, len(members), batch_clips):
                    chosen.append(self._create(members[start : start + batch_clips], list(need)))
        for batch in chosen:
            if batch.is_lost:
                batch.marker.unlink()
        return sorted(chosen, key=lambda batch: batch.name)

    def _usable(self, clips: set[str], products: set[str]) -> list[Batch]:
        """Whole batches first. One that is only planned is used if it holds nothing unwanted."""
        batches = [Batch(spec.parent) for spec in sorted(self.folder.glob("*/spec.json"))]
        whole = {batch: batch.data.exists() for batch in batches}
        return [batch for batch in batches if whole[batch]] + [
            batch
            for batch in batches
            if not whole[batch] and clips >= set(batch.spec["clips"]) and products >= set(batch.spec["products"])
        ]

    def _create(self, clips: list[str], products: list[str]) -> Batch:
        spec = {"clips": clips, "products": products}
        batch = self.batch(digest(spec))
        write_json(batch.folder / "spec.json", spec)
        return batch
