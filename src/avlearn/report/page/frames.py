"""Frames of the clips that the page shows. They lie in a folder beside it, so that it carries none when passed on."""

import base64
from pathlib import Path

import cv2
import numpy as np

from avlearn.datasets.index import Index
from avlearn.files import write_bytes
from avlearn.hashing import digest
from avlearn.media.decoder import Decoder
from avlearn.media.grid import DecodedClip, Geometry, Source
from avlearn.threads import thread_pool, usable_cores

THUMBNAIL, EMBEDDED, SLOTS = Geometry(128, (128, 128)), Geometry(160, (160, 160)), (13, 40, 66)


def strips(sources: list[Source], geometry: Geometry, threads: int) -> list[bytes | None]:
    """For each clip, a JPEG of three of its frames side by side, or None if it cannot be read."""

    def strip(source: Source) -> bytes | None:
        if not isinstance(decoded := decoder.decode(source), DecodedClip):
            return None
        pixels = cv2.cvtColor(np.hstack(list(decoded.frames[geometry].values())), cv2.COLOR_RGB2BGR)
        return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].tobytes()

    with thread_pool(threads) as pool, Decoder({geometry: SLOTS}, threads) as decoder:
        return list(pool.map(strip, sources))


def embedded_strips(sources: list[Source], threads: int | None) -> list[str | None]:
    """As addresses that hold the picture itself, for a page that is one file."""
    jpegs = strips(sources, EMBEDDED, threads or usable_cores()) if sources else []
    return [f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}" if jpeg else None for jpeg in jpegs]


def write_frames(folder: Path, index: Index, names: set[str], threads: int) -> dict[str, str]:
    """Write a strip for each named clip that can be read, and return its file's name."""
    if index.arrays or not names:
        return {}
    clips, files = [clip for clip in index.clips if clip.name in names], {}
    for clip, jpeg in zip(clips, strips(list(map(index.source, clips)), THUMBNAIL, threads), strict=True):
        if jpeg:
            # Named by content, so that an older copy of the page never shows another clip's frames.
            write_bytes(file := folder / f"{digest(clip.id)}.jpg", jpeg)
            files[clip.name] = file.name
    return files
