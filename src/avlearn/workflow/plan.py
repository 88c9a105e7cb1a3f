"""The checkpoint: which batches a dataset needs, and digests of what they will hold."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from avlearn.extractors.backbone import Backbone
from avlearn.files import write_text
from avlearn.store.ledger import Batch, Kind, Ledger
from avlearn.workflow import paths


class Plan(BaseModel):
    kind: Kind
    backbones: list[Backbone]
    batch_names: list[str]
    source_batches: list[tuple[Kind, str]]  # the kept frames and the flow that unfinished batches will read
    classes: list[str]
    data_digest: str  # of the clips' content, labels and splits: all that training depends on
    view_digest: str  # and of their names and the products

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def save(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=1))

    @property
    def batches(self) -> list[Batch]:
        return [Ledger(paths.STORE, self.kind).batch(name) for name in self.batch_names]

    def lost_batches(self) -> list[str]:
        """Batches that were deleted behind the workflow's back."""
        unfinished = any(not batch.data.exists() for batch in self.batches)
        sources = [Ledger(paths.STORE, kind).batch(name) for kind, name in self.source_batches if unfinished]
        return [batch.name for batch in self.batches + sources if batch.is_lost]
