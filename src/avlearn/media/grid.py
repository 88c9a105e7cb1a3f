"""The time grid that picture and sound share, and the shapes of a decoded clip."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np

# Part of every stored feature's identity. Raise it when a change alters what decoding returns.
DECODE_VERSION = 1
# The latest of the corrections that concern only some kinds of video; `revision.py` tells which.
REVISION = 1

FPS = 8
SNIPPETS = 10
FRAMES_PER_SNIPPET = 8
SLOTS = SNIPPETS * FRAMES_PER_SNIPPET
SAMPLE_RATE = 16_000
SOUND_SAMPLES = SNIPPETS * SAMPLE_RATE
MFCC_RATE = 100


def grid_seconds(duration: float) -> float:
    """A duration rounded to whole ticks of the 8 fps clock, at least one."""
    return max(1, round(duration * FPS)) / FPS


def slot_times(seconds: float) -> np.ndarray:
    """For 80 slots spread evenly over the clip, the middle of the tick that each falls in."""
    ticks = (2 * np.arange(SLOTS) + 1) * round(seconds * FPS) // (2 * SLOTS)
    return (ticks + 0.5) / FPS


def piece_slot_times(seconds: float) -> np.ndarray:
    """A slot for each tick of 10 s. Those past the end repeat the last."""
    return np.minimum(slot_times(SNIPPETS), seconds - 0.5 / FPS)


def slots_for(frames_per_snippet: int) -> tuple[int, ...]:
    """Evenly spaced slots, the same number in each snippet."""
    step = FRAMES_PER_SNIPPET // frames_per_snippet
    return tuple(range(step // 2, SLOTS, step))


def shared_slots(frames_per_clip: int) -> tuple[int, ...]:
    """A slot for each snippet, where a clip has fewer frames than snippets: that of the frame nearest to it."""
    parts = ((2 * snippet + 1) * frames_per_clip // (2 * SNIPPETS) for snippet in range(SNIPPETS))
    return tuple((2 * part + 1) * SLOTS // (2 * frames_per_clip) for part in parts)


def sound_windows(seconds: float) -> list[tuple[float, float]]:
    """(start, length) of the sound that is kept: all of up to 10 s, or else a second from each snippet."""
    if seconds <= SNIPPETS:
        return [(0.0, seconds)]
    return [((k + 0.5) * seconds / SNIPPETS - 0.5, 1.0) for k in range(SNIPPETS)]


class Geometry(NamedTuple):
    """How a frame becomes a network's input: resized, then cropped about its centre."""

    resize: int | tuple[int, int]  # the short side, or (height, width)
    crop: tuple[int, int]
    interpolation: Literal["bilinear", "bicubic", "point", "lanczos", "bilinear_no_antialias"] = "bilinear"

    @property
    def name(self) -> str:
        resize = self.resize if isinstance(self.resize, int) else "x".join(map(str, self.resize))
        return f"frames_{resize}_{self.crop[0]}x{self.crop[1]}_{self.interpolation}"


# The three-stream system's 24 frames. They are squashed whole into a square, as the action may be at the side.
FLOW_SLOTS = tuple((2 * k + 1) * SLOTS // 48 for k in range(24))
FLOW_GEOMETRY, SCENE_GEOMETRY = Geometry((224, 224), (224, 224)), Geometry((320, 320), (320, 320))
# Part of the identity of flow and of its streams. Raise it when the solver or the pictures made from flow change.
FLOW_VERSION = 1
FLOW_MAX_PIXELS = 32
FLOW_DECODING = f"pixels = {FLOW_MAX_PIXELS} * sign(code) * (code / 127) ** 2"
FLOW_PRODUCT = f"tvl1-v{DECODE_VERSION}.{FLOW_VERSION}"


def frames_product(geometry: Geometry | None) -> str:
    """What a geometry's frames are stored under. Every batch has the sound; None asks for it alone."""
    return f"{geometry.name if geometry else 'sound'}-v{DECODE_VERSION}"


class Source(NamedTuple):
    path: str
    start: float = 0.0
    end: float | None = None
    is_piece: bool = False  # up to 10 s of a longer timeline, whose snippets are seconds however short it is


# The slots that a decode must deliver in each geometry.
Wanted = dict[Geometry, tuple[int, ...]]


class Frames(Mapping[int, np.ndarray]):
    """Some slots' frames in one geometry, by slot. They lie in one array: uint8 [slots, H, W, 3]."""

    def __init__(self, slots: Sequence[int], pixels: np.ndarray) -> None:
        self.pixels, self._rows = pixels, {slot: row for row, slot in enumerate(slots)}

    def __getitem__(self, slot: int) -> np.ndarray:
        return self.pixels[self._rows[slot]]

    def __iter__(self) -> Iterator[int]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)

    def stack(self, slots: Sequence[int]) -> np.ndarray:
        """Asking for every slot copies nothing."""
        return self.pixels if list(slots) == list(self._rows) else self.pixels[[self._rows[slot] for slot in slots]]


def frames_bytes(wanted: Wanted) -> int:
    return sum(3 * len(slots) * math.prod(geometry.crop) for geometry, slots in wanted.items())


def frames_in(buffer: np.ndarray, wanted: Wanted) -> dict[Geometry, Frames]:
    """The wanted frames as views of `buffer`, which has `frames_bytes` bytes."""
    frames = {}
    for geometry, slots in wanted.items():
        own, buffer = np.split(buffer, [frames_bytes({geometry: slots})])
        frames[geometry] = Frames(slots, own.reshape(len(slots), *geometry.crop, 3))
    return frames


@dataclass
class DecodedClip:
    seconds: float
    frame_times: np.ndarray  # [80]: when the frame in each slot first showed; equal times are one frame
    frames: dict[Geometry, Frames]
    sound: np.ndarray  # float32 [160000]: `sound_windows` end to end, then zeros
    has_sound: bool
    decoded_share: float  # of the picture's packets; below 1 in a damaged file
    pairs: dict[int, np.ndarray] = field(default_factory=dict)  # slot: grey [2, H, W], its frame and the next
    flow: np.ndarray | None = None  # int8 [fields, (x, y), H, W], as `flow.fields` encodes it
    # What several backbones make from the clip alike. A copy made with `replace` starts without it.
    derived: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @classmethod
    def blank(cls, wanted: Wanted) -> Self:
        """A black, silent and still second."""
        frames = frames_in(np.zeros(frames_bytes(wanted), np.uint8), wanted)
        flow = np.zeros((len(FLOW_SLOTS), 2, *FLOW_GEOMETRY.crop), np.int8)
        return cls(1.0, np.zeros(SLOTS), frames, np.zeros(SOUND_SAMPLES, np.float32), False, 1.0, flow=flow)

    @property
    def sound_samples(self) -> int:
        """How much of `sound` is the clip's, divided equally among its snippets."""
        return min(SOUND_SAMPLES, round(self.seconds * SAMPLE_RATE))

    def facts(self) -> dict[str, Any]:
        """What every store records of a clip."""
        return {"seconds": self.seconds, "has_sound": self.has_sound, "decoded_share": self.decoded_share}


# A clip's facts, and float16 [time, features] under each backbone's id; or only its `error`.
Record = dict[str, Any]


class Unreadable(Exception):
    """This clip cannot be decoded, and trying again will not help. The message is the reason."""

    def facts(self) -> dict[str, Any]:
        return {"error": str(self)}


class Unsupported(Unreadable):
    """An undamaged file that would be read wrongly, as it was by version 0.2.0."""
