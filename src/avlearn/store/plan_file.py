"""A dataset's plan as it is saved: which batches it needs, and digests of what they will hold."""

from collections import Counter
from functools import cache
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from avlearn.datasets.clip import SPLITS, Clip
from avlearn.extractors.backbone import Backbone
from avlearn.files import write_text
from avlearn.hashing import digest
from avlearn.store import paths
from avlearn.store.ledger import Batch, Kind, Ledger


class PlannedBatches(BaseModel):
    """The part of a plan that is read before the plan is known to be up to date."""

    kind: Kind
    token: str = ""  # changing it makes the workflow build the view again, with any batches that are missing
    batch_names: list[str] = []
    source_batches: list[tuple[Kind, str]] = []  # the kept frames and the flow that unfinished batches will read
    borrowed: list[tuple[Kind, str]] = []  # unfinished batches that another dataset planned, with more in them

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    @property
    def batches(self) -> list[Batch]:
        return [Ledger(paths.STORE, self.kind).batch(name) for name in self.batch_names]

    @property
    def sources(self) -> list[Batch]:
        return [Ledger(paths.STORE, kind).batch(name) for kind, name in self.source_batches]

    def to_fill(self) -> list[Batch]:
        unfinished = [batch for batch in self.batches if not batch.data.exists()]
        return unfinished + [batch for batch in self.sources if unfinished and not batch.data.exists()]

    def is_void(self) -> bool:
        """Whether the plan must be made again, because a batch was deleted or a borrowed batch is unfinished.

        The dataset that planned a borrowed batch may be gone, and would then never fill it.
        """
        return any(batch.is_lost for batch in self.batches) or any(
            batch.is_lost or (batch.folder.parent.name, batch.name) in self.borrowed for batch in self.to_fill()
        )


class Plan(PlannedBatches):
    backbones: list[Backbone]
    clips: dict[str, int]  # by split
    training_clips: dict[str, int]  # by class, for every class
    data_digest: str  # of the clips' content, labels and splits: all that training depends on
    view_digest: str = ""  # and of their names and the products

    @classmethod
    def without_batches(cls, kind: Kind, clips: list[Clip], backbones: list[Backbone]) -> Self:
        counts, splits = Counter((clip.label, clip.split) for clip in clips), Counter(clip.split for clip in clips)
        return cls(
            kind=kind,
            backbones=backbones,
            clips={split: splits[split] for split in SPLITS},
            training_clips={label: counts[label, "train"] for label, _ in sorted(counts)},
            data_digest=digest([(clip.id, clip.label, clip.split, clip.group, clip.footage) for clip in clips]),
        )

    @property
    def classes(self) -> list[str]:
        return list(self.training_clips)

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=1))


def saved_plan(dataset: str, kind: Kind = "features") -> Plan:
    path = paths.plan(kind, dataset).absolute()
    return _read(path, (status := path.stat()).st_mtime_ns, status.st_ino)


@cache
def _read(path: Path, *version: int) -> Plan:
    return Plan.load(path)
