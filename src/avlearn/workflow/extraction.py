"""The jobs that fetch weights and fill batches."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import TypeAdapter

from avlearn.config.features import BackboneChoice, Stream
from avlearn.datasets.listing import stamp
from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone, wanted_frames
from avlearn.extractors.embed import Embedder, Record
from avlearn.extractors.resolve import resolve
from avlearn.files import read_json, write_text
from avlearn.media.grid import SLOTS, Geometry, Source
from avlearn.media.workers import Decoder
from avlearn.progress import progress
from avlearn.store.batch import BatchWriter
from avlearn.store.frames import read_clip, to_record
from avlearn.store.ledger import Batch, Ledger
from avlearn.store.reader import BatchReader
from avlearn.threads import map_ahead, thread_pool
from avlearn.workflow import paths

log = logging.getLogger(__name__)


def weights(
    key: str, choice: dict[str, Any], stream: Stream, folder: str, precision: Literal["auto", "float32"], threads: int
) -> None:
    backbone = resolve(BackboneChoice.parse(choice), stream, Path(folder).expanduser(), precision)
    if not backbone.official:
        log.warning("%s has unofficial weights", backbone.name)
    write_text(paths.backbone(key), backbone.model_dump_json(indent=1))


class _Remainder:
    """The clips of a batch that an earlier attempt has not written."""

    def __init__(self, folder: str) -> None:
        self._batch = Batch(Path(folder))
        self.inputs = read_json(self._batch.inputs)
        self.writer = BatchWriter(self._batch.data, self._batch.spec["clips"])
        self._done = self.writer.written
        self.clips = self._batch.spec["clips"][self._done :]
        self.sources = [Source(*source) for source in self.inputs["sources"][self._done :]]

    def unchanged(self, records: Iterable[Record]) -> Iterator[Record]:
        """A file that changed since it was hashed must not be stored under its old content's digest."""
        for source, indexed, record in zip(self.sources, self.inputs["stamps"][self._done :], records, strict=True):
            if stamp(source.path) != tuple(indexed):
                raise UserError(f"{source.path} changed while the workflow was running. Run it again.")
            yield record

    def shown(self, records: Iterable[Record], title: str) -> Iterator[Record]:
        counted = progress(records, title, "clip", len(self._batch.spec["clips"]), self._done)
        for record, source in zip(counted, self.sources, strict=True):
            if "error" in record:
                log.warning("skipping %s: %s", source.path, record["error"])
            yield record


def decode(batch: str, threads: int) -> None:
    todo = _Remainder(batch)
    geometries = TypeAdapter(list[Geometry | None]).validate_python(todo.inputs["products"])
    wanted = {geometry: tuple(range(SLOTS)) for geometry in geometries if geometry}
    with Decoder(wanted, threads) as decoder, thread_pool(threads) as pool:
        clips = map_ahead(pool, decoder.decode, todo.sources, ahead=2 * threads)
        todo.writer.write(todo.shown(todo.unchanged(map(to_record, clips)), "decoding"))


def extract(batch: str, weights_dir: str, device: str, threads: int) -> None:
    torch.set_num_threads(1)  # the cores go to decoding and to the networks
    todo = _Remainder(batch)
    backbones = [Backbone.model_validate(product) for product in todo.inputs["products"]]
    with Embedder(backbones, Path(weights_dir).expanduser(), device, threads) as embedder:
        if kept := [Ledger(paths.STORE, "frames").batch(name) for name in todo.inputs["frames"]]:
            records = embedder.embed(partial(read_clip, BatchReader(kept), wanted_frames(backbones)), todo.clips)
        else:
            records = todo.unchanged(embedder.embed_videos(todo.sources))
        todo.writer.write(todo.shown(records, "extracting"), embedder.precision)
