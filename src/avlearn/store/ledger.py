"""The batches that exist or are planned, and the planning of new ones. Imports neither torch nor Zarr."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from avlearn.files import read_json, write_json, write_text
from avlearn.hashing import digest
from avlearn.locks import holding

Kind = Literal["features", "frames", "flow"]
KINDS: tuple[Kind, ...] = ("features", "frames", "flow")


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
        """The empty file that Snakemake has as the job's output. It would delete the data itself before a rerun."""
        return self.folder / "done"

    @property
    def inputs(self) -> Path:
        """The file that says where the clips' videos are now. Each plan rewrites it until the batch is complete."""
        return self.folder / "inputs.json"

    @cached_property
    def spec(self) -> dict[str, list[str]]:
        spec: dict[str, list[str]] = read_json(self.folder / "spec.json")
        return spec

    @property
    def is_done(self) -> bool:
        return self.marker.exists() and self.data.exists()

    @property
    def is_lost(self) -> bool:
        return not (self.folder / "spec.json").exists() or (self.marker.exists() and not self.data.exists())

    def is_within(self, clips: set[str], products: set[str]) -> bool:
        return clips.issuperset(self.spec["clips"]) and products.issuperset(self.spec["products"])

    def claim(self, invocation: str) -> None:
        """Record that this start of the workflow will fill the batch."""
        if invocation and not self.data.exists() and not self.is_claimed(invocation):
            write_text(self.folder / "claim", invocation)

    def is_claimed(self, invocation: str) -> bool:
        return (self.folder / "claim").exists() and (self.folder / "claim").read_text() == invocation


class Ledger:
    def __init__(self, store: Path, kind: Kind) -> None:
        self.folder = store / kind

    def batch(self, name: str) -> Batch:
        return Batch(self.folder / name)

    def batches(self) -> list[Batch]:
        return [Batch(spec.parent) for spec in sorted(self.folder.glob("[!.]*/spec.json"))]

    def lacking(self, clips: list[str], products: list[str]) -> dict[tuple[str, ...], list[str]]:
        """The clips for which the complete batches lack some products, grouped by the products that are missing."""
        return _served([batch for batch in self.batches() if batch.data.exists()], clips, products)[1]

    def cover(self, clips: list[str], products: list[str], batch_clips: int, invocation: str = "") -> list[Batch]:
        """Batches that hold every product of every clip: those there are, and new ones for what they lack."""
        with holding("planning batches", self.folder / ".lock"):
            chosen, lacking = _served(self._usable(set(clips), set(products), invocation), clips, products)
            for need, members in lacking.items():
                for start in range(0, len(members), batch_clips):
                    chosen.append(self._create(members[start : start + batch_clips], list(need)))
            for batch in chosen:
                if batch.is_lost:
                    batch.marker.unlink(missing_ok=True)
                batch.claim(invocation)
        return sorted(chosen, key=lambda batch: batch.name)

    def _usable(self, clips: set[str], products: set[str], invocation: str) -> list[Batch]:
        """Whole batches, then those that will be filled anyway, then planned ones that hold nothing unwanted."""

        def rank(batch: Batch) -> int:
            tests = [batch.data.exists(), batch.is_claimed(invocation), batch.is_within(clips, products), True]
            return tests.index(True)

        ranks = {batch: rank(batch) for batch in self.batches()}
        return sorted((batch for batch in ranks if ranks[batch] < 3), key=ranks.__getitem__)

    def _create(self, clips: list[str], products: list[str]) -> Batch:
        spec = {"clips": clips, "products": products}
        batch = self.batch(digest(spec))
        write_json(batch.folder / "spec.json", spec)
        return batch


def _served(
    batches: list[Batch], clips: list[str], products: list[str]
) -> tuple[list[Batch], dict[tuple[str, ...], list[str]]]:
    """The batches that add something to those before them, and the clips that still lack each set of products."""
    lacking, chosen = dict.fromkeys(clips, frozenset(products)), []
    for batch in batches:
        offered = frozenset(batch.spec["products"])
        if served := [clip for clip in batch.spec["clips"] if not offered.isdisjoint(lacking.get(clip, ()))]:
            chosen.append(batch)
            lacking |= {clip: lacking[clip] - offered for clip in served}
    by_need = defaultdict(list)
    for clip, needs in lacking.items():
        if needs:
            by_need[tuple(sorted(needs))].append(clip)
    return chosen, by_need
