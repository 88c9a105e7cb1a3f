"""The jobs that fetch weights and fill batches."""

import logging
from functools import partial
from pathlib import Path
from typing import Any, Literal

import torch
from pydantic import TypeAdapter
from safetensors.torch import save

from avlearn.config.features import BackboneChoice, Stream
from avlearn.devices import choose_devices, describe
from avlearn.extractors.backbone import Backbone, wanted_frames
from avlearn.extractors.embed import Embedder
from avlearn.extractors.motion import MotionExtractor
from avlearn.extractors.resolve import resolve
from avlearn.extractors.timelines import whole_timelines
from avlearn.extractors.weights import find_weights
from avlearn.files import write_bytes, write_text
from avlearn.media.decoder import Decoder
from avlearn.media.grid import SLOTS, DecodedClip, Geometry, Unreadable
from avlearn.store.frames import read_clip, to_record
from avlearn.threads import chunks, map_ahead, thread_pool
from avlearn.workflow import paths
from avlearn.workflow.remainder import Remainder

log = logging.getLogger(__name__)


def weights(
    key: str, choice: dict[str, Any], stream: Stream, folder: str, precision: Literal["auto", "float32"], threads: int
) -> None:
    backbone = resolve(BackboneChoice.parse(choice), stream, Path(folder).expanduser(), precision)
    if not backbone.official:
        log.warning("%s has unofficial weights", backbone.name)
    if backbone.choice.activations:
        layers = MotionExtractor(backbone).tail(find_weights(backbone.choice, Path(folder).expanduser())[0])
        write_bytes(paths.tail(backbone.id), save(layers))
    write_text(paths.backbone(key), backbone.model_dump_json(indent=1))


def decode(batch: str, threads: int) -> None:
    todo = Remainder(batch)
    geometries = TypeAdapter(list[Geometry | None]).validate_python(todo.products)
    wanted = {geometry: tuple(range(SLOTS)) for geometry in geometries if geometry}
    with thread_pool(threads) as pool, Decoder(wanted, threads) as decoder:
        clips = map_ahead(pool, decoder.decode, todo.sources, ahead=2 * threads)
        todo.write(map(to_record, clips), "decoding")


def flow(batch: str, device: str, threads: int) -> None:
    from avlearn.flow.fields import CLIPS_PER_GPU_CALL, add_flow, load_solver

    torch.set_num_threads(1)
    todo = Remainder(batch)
    with thread_pool(threads) as cores, Decoder({}, threads, pairs=True) as decoder:
        chosen = choose_devices(device)[0]
        log.info("solving flow on %s with %d threads", describe([chosen]), threads)
        load_solver(chosen)
        size, ahead = (CLIPS_PER_GPU_CALL, 2) if chosen.type == "cuda" else (1, threads)
        decoded = chunks(map_ahead(cores, decoder.decode, todo.sources, ahead=size + threads), size)
        clips = (
            clip for solved in map_ahead(cores, partial(add_flow, device=chosen), decoded, ahead) for clip in solved
        )
        records = (clip.facts() | ({"flow": clip.flow} if isinstance(clip, DecodedClip) else {}) for clip in clips)
        todo.write(records, "solving flow", device)


def extract(batch: str, weights_dir: str, device: str, threads: int) -> None:
    torch.set_num_threads(1)  # the cores go to decoding and to the networks
    todo = Remainder(batch)
    backbones = [Backbone.model_validate(product) for product in todo.products]
    frames, wanted = todo.reader("frames"), wanted_frames(backbones)
    flows = todo.reader("flow") if any(backbone.needs_flow for backbone in backbones) else None
    with Embedder(backbones, Path(weights_dir).expanduser(), device, threads, todo.precisions()) as embedder:

        def load(row: int) -> DecodedClip | Unreadable:
            key = todo.clips[row]
            if flows and key in flows.errors:
                return Unreadable(flows.errors[key])
            clip = read_clip(frames, wanted, key) if frames else embedder.decoder.decode(todo.sources[row])
            if flows and isinstance(clip, DecodedClip):
                clip.flow = flows.read([key], "flow")[0]
            return clip

        if backbones[0].choice.timeline:
            records = whole_timelines(embedder, todo.sources)
        else:
            records = embedder.embed(load, range(len(todo.clips)))
        todo.write(records, "extracting", device, embedder.precision)
