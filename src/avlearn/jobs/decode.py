"""Decode a batch of clips, and keep their frames and sound."""

from pathlib import Path

from pydantic import TypeAdapter

from avlearn.extraction.remainder import Remainder
from avlearn.media.decoder import Decoder
from avlearn.media.grid import SLOTS, Geometry
from avlearn.store.frames import to_record
from avlearn.threads import map_ahead, thread_pool


def main(batch: Path, threads: int = 1) -> None:
    todo = Remainder(batch)
    geometries = TypeAdapter(list[Geometry | None]).validate_python(todo.products)
    wanted = {geometry: tuple(range(SLOTS)) for geometry in geometries if geometry}
    with thread_pool(threads) as pool, Decoder(wanted, threads) as decoder:
        todo.write(map(to_record, map_ahead(pool, decoder.decode, todo.sources, ahead=2 * threads)), "decoding")
