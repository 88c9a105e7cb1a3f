"""Run the backbones over a batch of clips, or read their features from `.npy` files."""

from pathlib import Path

from avlearn.extraction.npy import import_batch
from avlearn.extraction.remainder import Remainder
from avlearn.extractors.backbone import IMPORTED, Backbone, wanted_frames
from avlearn.extractors.timelines import whole_timelines
from avlearn.media.grid import DecodedClip, Unreadable
from avlearn.startup import lasting_objects
from avlearn.store.frames import read_clip


def main(batch: Path, weights: Path, *, device: str, threads: int = 1) -> None:
    todo = Remainder(batch)
    backbones = [Backbone.model_validate(product) for product in todo.products]
    if backbones[0].family == IMPORTED:
        import_batch(todo, backbones, threads)
    else:
        _embed(todo, backbones, weights, device, threads)


def _embed(todo: Remainder, backbones: list[Backbone], weights: Path, device: str, threads: int) -> None:
    with lasting_objects():
        import torch

        from avlearn.extractors.embed import Embedder

    torch.set_num_threads(1)  # the cores go to decoding and to the networks
    frames, wanted = todo.reader("frames"), wanted_frames(backbones)
    flows = todo.reader("flow") if any(backbone.needs_clip_flow for backbone in backbones) else None
    with Embedder(backbones, weights, device, threads, todo.precisions()) as embedder:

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
            records = embedder.embed(load, range(len(todo.clips)), todo.sources.__getitem__)
        todo.write(records, "extracting", device, embedder.precision)
