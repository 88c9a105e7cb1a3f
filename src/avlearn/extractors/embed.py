"""Running every backbone over a stream of decoded clips."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from avlearn import watchdog
from avlearn.config.features import MFCC, STREAMS
from avlearn.devices import choose_devices, describe, keep_to_one_thread
from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone, passes_of, wanted_frames
from avlearn.extractors.families import FAMILIES
from avlearn.extractors.families.base import Extractor
from avlearn.extractors.motion import MotionExtractor
from avlearn.extractors.outputs import each_of
from avlearn.extractors.pieces import PieceExtractor
from avlearn.extractors.precision import CheckedRunner, Runner
from avlearn.extractors.resolve import check_computable
from avlearn.extractors.runs import runs_of
from avlearn.extractors.weights import recorded_weights
from avlearn.media.decoder import Decoder
from avlearn.media.grid import DecodedClip, Record, Source, Unreadable
from avlearn.phrases import listed
from avlearn.threads import map_ahead, map_runs_ahead, thread_pool

log = logging.getLogger(__name__)

CLIPS_PER_GPU_CALL = 16


def create_extractor(backbone: Backbone) -> Extractor:
    family = MotionExtractor if backbone.needs_flow and backbone.has_network else FAMILIES[backbone.family]
    is_timed = backbone.choice.timeline and backbone.family != MFCC  # MFCCs have a timeline's steps as they are
    return PieceExtractor(family(backbone)) if is_timed else family(backbone)


class Prepared(NamedTuple):
    clip: DecodedClip | Unreadable
    rows: list[Tensor]  # for each pass


class _Staging(threading.local):
    """The memory in which a thread stacks clips for a device.

    It is reused, because allocating memory is slow, and allocating pinned memory is slower.
    """

    def __init__(self, pinned: bool) -> None:
        self._pinned, self._buffers = pinned, dict[int, Tensor]()

    def stacked(self, prepared: Sequence[Prepared]) -> list[Tensor]:
        """For each pass, the rows of all readable clips."""
        stacks = []
        for number, parts in enumerate(zip(*(each.rows for each in prepared if each.rows), strict=True)):
            rows = sum(map(len, parts))
            if len(self._buffers.get(number, ())) < rows:
                shape = (rows, *parts[0].shape[1:])
                self._buffers[number] = torch.empty(shape, dtype=parts[0].dtype, pin_memory=self._pinned)
            stacks.append(torch.cat(parts, out=self._buffers[number][:rows]))
        return stacks


class DeviceEmbedder:
    """Every backbone, on one device."""

    def __init__(
        self, backbones: list[Backbone], runner: Callable[[Backbone], Runner], precisions: dict[str, list[str]]
    ) -> None:
        """`runner` is given the first backbone of each pass."""
        self._passes = passes_of(backbones)
        self._extractors = [create_extractor(served[0]) for served in self._passes]
        self.runners: dict[str, CheckedRunner] = {}
        for served in (served for served in self._passes if served[0].has_network):
            checked = CheckedRunner(served[0].name, runner(served[0]), _established(served, precisions))
            self.runners |= {backbone.id: checked for backbone in served}

    def prepare(self, clip: DecodedClip | Unreadable) -> Prepared:
        """The CPU's part, which runs beside decoding so that a GPU does not wait for it."""
        if isinstance(clip, Unreadable):
            return Prepared(clip, [])
        return Prepared(replace(clip, frames={}, flow=None), [extractor.rows(clip) for extractor in self._extractors])

    def __call__(self, prepared: Sequence[Prepared], stacks: list[Tensor]) -> list[Record]:
        records = [clip.facts() for clip, _ in prepared]
        clips = [(c, record) for (c, _), record in zip(prepared, records, strict=True) if isinstance(c, DecodedClip)]
        for number, rows in enumerate(stacks):
            served, counts = self._passes[number], [len(each.rows[number]) for each in prepared if each.rows]
            outputs = self.runners[served[0].id](rows) if served[0].has_network else rows
            for backbone, stacked in zip(served, each_of(outputs), strict=True):
                for (clip, record), output in zip(clips, stacked.split(counts), strict=True):
                    record[backbone.id] = _stored(backbone, self._extractors[number].snippets(output, clip))
        return records


def _established(served: list[Backbone], precisions: dict[str, list[str]]) -> list[str]:
    """The precisions that a pass has been run in. If one of its backbones must stay in float32, all do."""
    each = [precisions.get(b.id, [] if b.precision == "auto" else ["float32"]) for b in served]
    if ["float32"] in each:
        return ["float32"]
    return each[0] if each[0] == each[-1] else []


def _stored(backbone: Backbone, features: Tensor) -> np.ndarray:
    if not np.isfinite(rounded := features.half().numpy()).all():
        raise UserError(f"{backbone.name} gives values that float16 cannot hold. Are its weights sound?")
    return rounded


class Embedder:
    """Decoding and inference as one pipeline. Use it as a context manager.

    Decodes and CPU inference queue for the same `threads` cores, so they overlap without exceeding them.
    Each GPU has its own copy of the networks, and takes the next clips when it is free.
    """

    def __init__(
        self,
        backbones: list[Backbone],
        weights_dir: Path,
        device: str = "auto",
        threads: int = 1,
        precisions: dict[str, list[str]] | None = None,
    ) -> None:
        """`precisions` gives, by backbone id, those of the features that the new ones must agree with."""
        self._precisions = precisions or {}
        self._with_tail = {served[0].id for served in passes_of(backbones) if len(served) > 1}
        self._needs_flow = any(backbone.needs_flow for backbone in backbones)
        for backbone in backbones:
            check_computable(backbone)
        self._backbones, self._weights_dir, self._device, self._threads = backbones, weights_dir, device, threads

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._devices = choose_devices(self._device)
            titles = listed(b.choice.title for stream in STREAMS for b in self._backbones if b.stream == stream)
            log.info("extracting on %s with %d threads: %s", describe(self._devices), self._threads, titles)
            stack.callback(torch.set_num_threads, torch.get_num_threads())  # for threads that start afterwards
            self._cores = stack.enter_context(thread_pool(self._threads, keep_to_one_thread))
            # One thread more than there are GPUs stacks the next clips while they work.
            self._drivers = stack.enter_context(thread_pool(len(self._devices) + self._on_gpu, keep_to_one_thread))
            self._staging = _Staging(pinned=self._on_gpu)
            pairs = any(backbone.needs_clip_flow for backbone in self._backbones)
            self.decoder = stack.enter_context(Decoder(wanted_frames(self._backbones), self._threads, pairs))
            self._embedders = [
                DeviceEmbedder(self._backbones, partial(self._runner, d, self._cores), self._precisions)
                for d in self._devices
            ]
            self._rehearse()
            self._stack = stack.pop_all()
        return self

    def _rehearse(self) -> None:
        """Prepare a blank clip before any thread starts.

        Libraries set themselves up on first use, which is not safe on several threads.
        """
        self._embedders[0].prepare(DecodedClip.blank(wanted_frames(self._backbones)))
        if self._needs_flow:
            from avlearn.flow.fields import load_solver

            load_solver(self._devices[0])

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    @property
    def _on_gpu(self) -> bool:
        return self._devices[0].type == "cuda"

    def _network(self, backbone: Backbone) -> nn.Module:
        weights = recorded_weights(backbone, self._weights_dir)
        if backbone.id in self._with_tail:
            return MotionExtractor(backbone).trunk_and_tail(weights)
        return create_extractor(backbone).network(weights)

    def _runner(self, device: torch.device, cores: Executor, backbone: Backbone) -> Runner:
        if device.type == "cuda":
            from avlearn.extractors.cuda import CudaRunner

            return CudaRunner(partial(self._network, backbone), device)
        from avlearn.extractors.cpu import CpuRunner

        name = backbone.id + "-with-tail" * (backbone.id in self._with_tail)
        return CpuRunner(name, partial(self._network, backbone), cores, self._threads)

    def load(self, source: Source) -> DecodedClip | Unreadable:
        """Decode a clip, and compute its flow if a backbone needs that."""
        clip = self.decoder.decode(source)
        if not self._needs_flow or isinstance(clip, Unreadable):
            return clip
        from avlearn.flow.fields import add_flow, piece_flow

        if source.is_piece:
            return replace(clip, flow=piece_flow(clip, self._devices[0]))
        return add_flow([clip], self._devices[0])[0]

    def durations(self, sources: Iterable[Source]) -> Iterator[float | Unreadable]:
        return map_ahead(self._cores, self.decoder.duration, sources, ahead=4 * self._threads)

    def embed_videos(self, sources: Iterable[Source]) -> Iterator[Record]:
        return self.embed(self.load, sources, lambda source: source)

    def embed[T](
        self,
        load: Callable[[T], DecodedClip | Unreadable],
        items: Iterable[T],
        source_of: Callable[[T], Source | None] = lambda _: None,
    ) -> Iterator[Record]:
        """A record for each item, in order. `source_of` shows which of them follow each other in one video."""
        free: SimpleQueue[DeviceEmbedder] = SimpleQueue()
        for embedder in self._embedders:
            free.put(embedder)

        def on_free_device(clips: Sequence[Prepared]) -> list[Record]:
            stacks, embedder = self._staging.stacked(clips), free.get()
            try:
                return embedder(clips, stacks)
            finally:
                free.put(embedder)

        size = CLIPS_PER_GPU_CALL if self._on_gpu else max(4, self._threads)
        runs, prepare = runs_of(items, source_of, self._threads), self._embedders[0].prepare
        clips = map_runs_ahead(self._cores, lambda item: prepare(load(item)), runs, size + self._threads, self._threads)
        embedded = map_ahead(self._drivers, on_free_device, batched(clips, size), ahead=len(self._embedders) + 1)
        for records in watchdog.steps(embedded):
            yield from records

    def precision(self) -> dict[str, list[dict[str, Any]]]:
        """For each backbone's id, where and in what precision it runs."""
        return {
            backbone.id: [
                {"device": describe([device]), **embedder.runners[backbone.id].record}
                for device, embedder in zip(self._devices, self._embedders, strict=True)
            ]
            for backbone in self._backbones
            if backbone.has_network
        }
