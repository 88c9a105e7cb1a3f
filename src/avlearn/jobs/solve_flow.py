"""Compute the TV-L1 flow of a batch of clips."""

import logging
from functools import partial
from itertools import batched, chain
from pathlib import Path

import torch

from avlearn.devices import choose_devices, describe
from avlearn.extraction.remainder import Remainder
from avlearn.flow.fields import CLIPS_PER_GPU_CALL, add_flow, load_solver
from avlearn.media.decoder import Decoder
from avlearn.media.grid import DecodedClip
from avlearn.threads import map_ahead, thread_pool

log = logging.getLogger(__name__)


def main(batch: Path, *, device: str, threads: int = 1) -> None:
    torch.set_num_threads(1)
    todo = Remainder(batch)
    with thread_pool(threads) as cores, Decoder({}, threads, pairs=True) as decoder:
        chosen = choose_devices(device)[0]
        log.info("solving flow on %s with %d threads", describe([chosen]), threads)
        load_solver(chosen)
        size, ahead = (CLIPS_PER_GPU_CALL, 2) if chosen.type == "cuda" else (1, threads)
        decoded = batched(map_ahead(cores, decoder.decode, todo.sources, ahead=size + threads), size)
        clips = chain.from_iterable(map_ahead(cores, partial(add_flow, device=chosen), decoded, ahead))
        records = (clip.facts() | ({"flow": clip.flow} if isinstance(clip, DecodedClip) else {}) for clip in clips)
        todo.write(records, "solving flow", device)
