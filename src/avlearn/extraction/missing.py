"""Planning batches for what a working directory's store lacks."""

import logging
from typing import Any

from avlearn.datasets.index import Index
from avlearn.extractors.backbone import Backbone, wanted_frames
from avlearn.files import write_json
from avlearn.hashing import digest
from avlearn.media.grid import FLOW_PRODUCT, frames_product
from avlearn.phrases import counted
from avlearn.store import invocation, paths
from avlearn.store.ledger import Batch, Kind, Ledger
from avlearn.store.plan_file import Plan

log = logging.getLogger(__name__)


def plan_batches(
    dataset: str, table: Index, kind: Kind, backbones: list[Backbone], keep_frames: bool, batch_clips: int, token: str
) -> Plan:
    """Each new batch gets a list of its files, so that it can be filled from its folder alone."""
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
            log.info("%s lacks the %s of %s", dataset, kind, counted(count, "clip"))
        return batches

    products: dict[Kind, dict[str, Any]] = {
        "features": {backbone.id: backbone.model_dump(mode="json") for backbone in backbones},
        "frames": {frames_product(geometry): geometry for geometry in wanted_frames(backbones) or [None]},
        "flow": {FLOW_PRODUCT: None},
    }
    needed: dict[Kind, bool] = {"frames": keep_frames, "flow": any(b.needs_clip_flow for b in backbones)}
    sources = {
        source: cover(source, products[source], {}) for source in needed if needed[source] and kind == "features"
    }
    made.batch_names = [batch.name for batch in cover(kind, products[kind], sources)]
    made.source_batches = [(source, batch.name) for source, found in sources.items() for batch in found]
    described = [backbone.summary(0) for backbone in backbones] if kind == "features" else list(products[kind])
    made.token, made.view_digest = token, digest(table.clips, table.left_out, described, token)
    return made
