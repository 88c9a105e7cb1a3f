"""The jobs that come before extraction: the index and the plan."""

import logging
from pathlib import Path
from typing import Any

from avlearn.config.features import Stream
from avlearn.config.schema import DatasetFiles
from avlearn.datasets.arrays import usual_shape
from avlearn.datasets.index import Index, build_index
from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone, imported_backbone, wanted_frames
from avlearn.files import write_json
from avlearn.hashing import digest
from avlearn.media.grid import FLOW_PRODUCT, frames_product
from avlearn.store.ledger import Batch, Kind, Ledger
from avlearn.workflow import invocation, paths
from avlearn.workflow.plan import Plan

log = logging.getLogger(__name__)


def index(dataset: str, files: dict[str, Any], threads: int) -> None:
    table = build_index(DatasetFiles.parse(files), paths.hash_cache(dataset), threads, paths.FINGERPRINTS)
    table.save(paths.index(dataset))


def imported_backbones(table: Index, imported: list[tuple[Stream, str]]) -> list[Backbone]:
    return [
        imported_backbone(name, stream, folder, *usual_shape([table.files(clip)[folder][0] for clip in table.clips]))
        for folder, (stream, name) in enumerate(imported)
    ]


def plan(
    dataset: str,
    kind: Kind,
    backbone_files: list[str],
    imported: list[tuple[Stream, str]],
    keep_frames: bool,
    batch_clips: int,
    token: str,
    threads: int,
) -> None:
    """A new `token` makes the view again, and so the batches that it lacks."""
    table = Index.load(paths.index(dataset))
    if not table.clips:
        raise UserError(
            "No clip of {} is readable. For one, {}: {}.".format(dataset, *next(iter(table.skipped.items())))
        )
    backbones = [Backbone.model_validate_json(Path(file).read_bytes()) for file in backbone_files]
    backbones += imported_backbones(table, imported)
    made, by_id = Plan.without_batches(kind, table.clips, backbones), {clip.id: clip for clip in table.clips}
    ids = set(by_id)

    def cover(kind: Kind, products: dict[str, Any], sources: dict[Kind, list[Batch]]) -> list[Batch]:
        batches = Ledger(paths.STORE, kind).cover(list(by_id), list(products), batch_clips, invocation.current())
        unfinished = [batch for batch in batches if not batch.data.exists()]
        for batch in unfinished:
            if not batch.is_within(ids, set(products)):
                made.borrowed.append((kind, batch.name))
                continue
            members, clips = set(batch.spec["clips"]), [by_id[clip] for clip in batch.spec["clips"]]
            inputs = {
                "products": [products[product] for product in batch.spec["products"]],
                "timelines": [b.id for b in backbones if b.choice.timeline and b.id in batch.spec["products"]],
                "files": [table.files(clip) for clip in clips],
                "spans": [(clip.start, clip.end) for clip in clips],
                "batches": {
                    kind: [source.name for source in found if not members.isdisjoint(source.spec["clips"])]
                    for kind, found in sources.items()
                },
            }
            write_json(batch.inputs, inputs)
        if unfinished:
            count = sum(len(batch.spec["clips"]) for batch in unfinished)
            log.info("%s: %s of %d clips to make, in %d batches", dataset, kind, count, len(unfinished))
        return batches

    products: dict[Kind, dict[str, Any]] = {
        "features": {backbone.id: backbone.model_dump(mode="json") for backbone in backbones},
        "frames": {frames_product(geometry): geometry for geometry in wanted_frames(backbones) or [None]},
        "flow": {FLOW_PRODUCT: None},
    }
    needed: dict[Kind, bool] = {"frames": keep_frames, "flow": any(backbone.needs_flow for backbone in backbones)}
    sources = {
        source: cover(source, products[source], {}) for source in needed if needed[source] and kind == "features"
    }
    made.batch_names = [batch.name for batch in cover(kind, products[kind], sources)]
    made.source_batches = [(source, batch.name) for source, found in sources.items() for batch in found]
    described = [backbone.summary(0) for backbone in backbones] if kind == "features" else list(products[kind])
    made.view_digest = digest(table.clips, table.left_out, described, token)
    made.save(paths.plan(kind, dataset))
