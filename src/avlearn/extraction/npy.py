"""Features that come as folders of per-clip `.npy` files, in place of videos."""

from typing import Any

from avlearn.config.features import Stream
from avlearn.datasets.arrays import read_snippets, usual_shape
from avlearn.datasets.index import Index
from avlearn.extraction.remainder import Remainder
from avlearn.extractors.backbone import Backbone, imported_backbone
from avlearn.media.grid import SNIPPETS, Unreadable
from avlearn.threads import map_ahead, thread_pool


def imported_backbones(table: Index, imported: list[tuple[Stream, str]]) -> list[Backbone]:
    return [
        imported_backbone(name, stream, folder, *usual_shape([table.files(clip)[folder][0] for clip in table.clips]))
        for folder, (stream, name) in enumerate(imported)
    ]


def import_batch(todo: Remainder, backbones: list[Backbone], threads: int) -> None:
    def record(files: list[Any]) -> dict[str, Any]:
        try:
            rows = {b.id: read_snippets(files[b.architecture["folder"]][0], b.architecture["width"]) for b in backbones}
        except Unreadable as reason:
            return reason.facts()
        has_sound = any(rows[b.id].any() for b in backbones if b.modality == "sound")
        return {"seconds": float(SNIPPETS), "has_sound": has_sound, "decoded_share": 1.0, **rows}

    with thread_pool(threads) as pool:
        todo.write(map_ahead(pool, record, todo.files, 4 * threads), "importing")
