"""Decide which batches hold a dataset's features, frames or flow."""

from pathlib import Path

from avlearn.config.features import Stream
from avlearn.datasets.index import Index
from avlearn.extraction.missing import plan_batches
from avlearn.extraction.npy import imported_backbones
from avlearn.extractors.backbone import Backbone
from avlearn.store import paths
from avlearn.store.ledger import Kind


def main(
    dataset: str,
    kind: Kind,
    backbone_files: list[Path],
    imported: list[tuple[Stream, str]],
    keep_frames: bool,
    batch_clips: int,
    token: str,
) -> None:
    (table := Index.load(paths.index(dataset))).check_readable(dataset)
    backbones = [Backbone.model_validate_json(file.read_bytes()) for file in backbone_files]
    backbones += imported_backbones(table, imported)
    plan_batches(dataset, table, kind, backbones, keep_frames, batch_clips, token).save(paths.plan(kind, dataset))
