"""How a decoded clip lies in a batch of kept frames."""

from typing import Any

from avlearn.media.grid import (
    FPS,
    SAMPLE_RATE,
    SLOTS,
    DecodedClip,
    Frames,
    Geometry,
    Unreadable,
    Wanted,
    frames_product,
)
from avlearn.store.reader import BatchReader
from avlearn.store.view import Variable


def to_record(clip: DecodedClip | Unreadable) -> dict[str, Any]:
    if isinstance(clip, Unreadable):
        return clip.facts()
    frames = {geometry.name: own.stack(range(SLOTS)) for geometry, own in clip.frames.items()}
    return {**clip.facts(), "frame_times": clip.frame_times, "sound": clip.sound, **frames}


def read_clip(reader: BatchReader, wanted: Wanted, clip: str) -> DecodedClip | Unreadable:
    if clip in reader.errors:
        return Unreadable(reader.errors[clip])
    frames = {g: Frames(range(SLOTS), reader.read([clip], g.name, frames_product(g))[0]) for g in wanted}
    arrays = {name: reader.read([clip], name)[0] for name in ("frame_times", "sound")}
    facts = {name: reader.read([clip], name).item() for name in ("seconds", "has_sound", "decoded_share")}
    return DecodedClip(frames=frames, **arrays, **facts)


def frame_variables(geometries: list[Geometry]) -> list[Variable]:
    return [
        Variable("frame_times", "frame_times", None, ("frame",), {"description": "seconds into the clip"}),
        Variable("sound", "sound", None, ("sample",), {"sample_rate": SAMPLE_RATE}),
        *(
            Variable(
                g.name, g.name, frames_product(g), ("frame", f"y{g.crop[0]}", f"x{g.crop[1]}", "rgb"), {"fps": FPS}
            )
            for g in geometries
        ),
    ]
