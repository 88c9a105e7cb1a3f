"""What a clip is recognised by: small grey thumbnails over time, and a few descriptions of its scene."""

from typing import NamedTuple

import cv2
import numpy as np

from avlearn.media.grid import FPS
from avlearn.vectors import unit

# Part of the stored fingerprints' identity. Raise it when a change alters them.
FINGERPRINT_VERSION = 1
SIDE, SCENES = 16, 8
# Each of a clip's first HEAD_TICKS ticks has a thumbnail. After that, only its key frames have one.
HEAD_TICKS = 30 * FPS
BLACK = 16
# Luma, and the two chroma axes about grey, which hold few colours far from it.
COLOUR_BINS, COLOUR_RANGES = (6, 14, 14), [(0, 256), (76, 180), (76, 180)]
GREY_EDGES = 2 * SIDE * (SIDE - 1)
EDGES = GREY_EDGES + 2 * SIDE * (SIDE // 2 - 1)
SCENE_WIDTH = EDGES + int(np.prod(COLOUR_BINS))


class Fingerprint(NamedTuple):
    ticks: np.ndarray  # int32 [n], rising: eighths of a second into the clip
    thumbnails: np.ndarray  # uint8 [n, 16, 16]
    scenes: np.ndarray  # int8 [up to 8, SCENE_WIDTH]: a frame's edges, then its colours

    @classmethod
    def empty(cls) -> "Fingerprint":
        """Matches nothing."""
        return cls(np.empty(0, np.int32), np.empty((0, SIDE, SIDE), np.uint8), np.empty((0, SCENE_WIDTH), np.int8))


def gradients(images: np.ndarray) -> np.ndarray:
    """[n, H, W] to float32 [n, differences between neighbours]."""
    values = images.astype(np.float32)
    down, across = values[:, 1:] - values[:, :-1], values[:, :, 1:] - values[:, :, :-1]
    return np.concatenate([part.reshape(len(part), part.shape[1] * part.shape[2]) for part in (down, across)], axis=1)


def edges(images: np.ndarray) -> np.ndarray:
    """Unit vectors in which many faint edges count for more than one strong one. A flat picture gives zero."""
    steps = gradients(images)
    return unit(np.sign(steps) * np.sqrt(np.abs(steps)))


def fingerprint(times: np.ndarray, frames: np.ndarray) -> Fingerprint:
    """From small upright frames, uint8 [n, H, W, 3], and the rising times at which they show."""
    frames = _without_bars(frames)
    small = np.stack([cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for frame in frames])
    colours = cv2.cvtColor(small.reshape(-1, SIDE, 3), cv2.COLOR_RGB2YCrCb).reshape(small.shape)
    ticks, thumbnails = _on_ticks(times, colours[..., 0])
    chosen = np.unique(np.linspace(0, len(frames) - 1, SCENES).round().astype(int))
    return Fingerprint(ticks, thumbnails, _scenes(colours[chosen]))


def _without_bars(frames: np.ndarray) -> np.ndarray:
    """Cut off the black bars, equal on both sides, that an export to another shape adds."""
    lit = frames.max(0).max(2) > BLACK
    spans = []
    for line in (lit.any(1), lit.any(0)):
        bar = int(min(line.argmax(), line[::-1].argmax()))
        bar = bar + 1 if 0 < bar < 3 * len(line) // 8 else 0  # the line beside a bar is partly black
        spans.append(slice(bar, len(line) - bar))
    return frames[:, spans[0], spans[1]]


def _on_ticks(times: np.ndarray, grey: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The picture's mean about each tick, which depends little on the frame rate or on where a cut began."""
    head = int(np.searchsorted(times, HEAD_TICKS / FPS))
    first, last = (round(time * FPS) for time in (times[0], times[max(head, 1) - 1]))
    ticks = np.arange(first, last + 1) if head else np.empty(0, int)
    place = np.interp((ticks[:, None] + [-3 / 8, -1 / 8, 1 / 8, 3 / 8]) / FPS, times, np.arange(len(times)))
    weights = (1 - np.abs(place[:, :, None] - np.arange(head + 1)[: len(times)])).clip(0).mean(1)
    means = np.tensordot(weights, grey[: weights.shape[1]], 1).round().astype(np.uint8)
    ticks, kept = np.unique(np.r_[ticks, (times[head:] * FPS).round()].astype(np.int32), return_index=True)
    return ticks, np.concatenate([means, grey[head:]])[kept]


def _scenes(colours: np.ndarray) -> np.ndarray:
    chroma = colours[..., 1:].reshape(-1, SIDE // 2, 2, SIDE // 2, 2, 2).mean((2, 4))
    layout = unit(np.hstack([edges(colours[..., 0]), edges(chroma[..., 0]) / 2, edges(chroma[..., 1]) / 2]))
    # Each pixel is spread over the bins near it, so that a slight change of colour is a slight change here.
    near = []
    for values, bins, (low, high) in zip(np.moveaxis(colours, 3, 0), COLOUR_BINS, COLOUR_RANGES, strict=True):
        place = ((values.reshape(len(colours), -1, 1).astype(np.float32) - low) / (high - low) * bins).clip(
            0.5, bins - 0.5
        )
        near.append((1 - np.abs(place - 0.5 - np.arange(bins, dtype=np.float32))).clip(0))
    hues = (near[1][..., None] * near[2][..., None, :]).reshape(len(colours), SIDE * SIDE, -1)
    palette = np.sqrt(near[0].mT @ hues).reshape(len(colours), -1)
    parts = (part / (np.abs(part).max(1, keepdims=True) + 1e-6) for part in (layout, palette))
    return (127 * np.hstack(list(parts))).round().astype(np.int8)
