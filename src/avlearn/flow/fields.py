"""A clip's flow fields, and the one byte a value in which they are stored."""

import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np
import torch
from torch import Tensor

from avlearn.flow.tvl1 import tvl1
from avlearn.media.grid import FLOW_GEOMETRY, FLOW_MAX_PIXELS, FLOW_SLOTS, FPS, DecodedClip, Unreadable

CLIPS_PER_GPU_CALL = 64  # pairs settle at different rates, so it takes many to keep a GPU busy
LUMA = (0.299, 0.587, 0.114)
_gpu = threading.Lock()
_waiting: dict[tuple[torch.device, torch.Size], deque[tuple[Tensor, Future[Tensor]]]] = defaultdict(deque)


def encode(flow: Tensor) -> Tensor:
    """Square-root steps spend the codes on small motion, which is most of it: the error is 0.045 √pixels."""
    return (127 * (flow.abs() / FLOW_MAX_PIXELS).clamp(max=1).sqrt().copysign(flow)).round().to(torch.int8)


def decode(codes: Tensor) -> Tensor:
    return FLOW_MAX_PIXELS * (codes / 127).square().copysign(codes)


def _solved(pairs: Tensor, device: torch.device) -> Tensor:
    try:
        return encode(tvl1(pairs.to(device))).cpu()
    except torch.OutOfMemoryError:
        if len(pairs) == 1:
            raise
    return torch.cat([_solved(half, device) for half in pairs.chunk(2)])


def _solved_with_others(pairs: Tensor, device: torch.device) -> Tensor:
    """One clip is too little for a GPU, so the thread whose turn it is solves the pairs of all that are waiting."""
    queue, own = _waiting[device, pairs.shape[1:]], Future[Tensor]()
    queue.append((pairs, own))
    with _gpu:
        if not own.done():
            batches, futures = zip(*(queue.popleft() for _ in range(len(queue))), strict=True)
            try:
                codes = _solved(torch.cat(batches), device).split([len(batch) for batch in batches])
                for future, part in zip(futures, codes, strict=True):
                    future.set_result(part)
            except Exception as error:
                for future in futures:
                    future.set_exception(error)
    return own.result()


def _codes(pairs: Tensor, device: torch.device) -> Tensor:
    return _solved(pairs, device) if device.type == "cpu" else _solved_with_others(pairs, device)


def load_solver(device: torch.device) -> None:
    """Import and compile the kernels before threads meet in them."""
    tvl1(torch.zeros(1, 2, 32, 32, device=device))


def add_flow(decoded: Sequence[DecodedClip | Unreadable], device: torch.device) -> Sequence[DecodedClip | Unreadable]:
    """Replace the clips' frame pairs by their flow, solving all in one batch. A repeated pair is solved once."""
    clips = [clip for clip in decoded if isinstance(clip, DecodedClip)]
    if not clips:
        return decoded
    distinct = [np.unique(clip.frame_times[list(FLOW_SLOTS)], return_index=True, return_inverse=True) for clip in clips]
    pairs = np.stack(
        [clip.pairs[FLOW_SLOTS[k]] for clip, (_, first, _) in zip(clips, distinct, strict=True) for k in first]
    )
    codes = _codes(torch.from_numpy(pairs), device)
    for clip, (_, _, spread), own in zip(
        clips, distinct, codes.split([len(times) for times, _, _ in distinct]), strict=True
    ):
        clip.flow, clip.pairs = own.numpy()[spread], {}
    return decoded


def piece_flow(piece: DecodedClip, device: torch.device) -> np.ndarray:
    """The flow from each tick of a timeline's piece to the next. A piece of one tick has one still field.

    Ticks are 1/8 s apart whatever the frame rate, so the flow measures speed, which neighbouring frames would not.
    """
    frames = piece.frames[FLOW_GEOMETRY].pixels[: max(2, round(piece.seconds * FPS))]
    grey = torch.from_numpy(frames).float() @ torch.tensor(LUMA)
    return _codes(torch.stack([grey[:-1], grey[1:]], dim=1), device).numpy()
