"""Frames of the clips that the page shows. They lie in a folder beside it, so that it carries none when passed on."""

from pathlib import Path

import cv2
import numpy as np

from avlearn.datasets.index import Index
from avlearn.files import write_bytes
from avlearn.hashing import digest
from avlearn.media.decoder import Decoder
from avlearn.media.grid import DecodedClip, Geometry
from avlearn.threads import thread_pool

THUMBNAIL, SLOTS = Geometry(128, (128, 128)), (13, 40, 66)


def write_frames(folder: Path, index: Index, names: set[str], threads: int) -> dict[str, str]:
    """Write a strip of three frames for each named clip that can be read, and return its file's name."""
    if index.arrays or not names:
        return {}
    clips = {clip.name: clip for clip in index.clips}

    def write(name: str) -> str | None:
        decoded = decoder.decode(index.source(clips[name]))
        if not isinstance(decoded, DecodedClip):
            return None
        strip = cv2.cvtColor(np.hstack(list(decoded.frames[THUMBNAIL].values())), cv2.COLOR_RGB2BGR)
        _, jpeg = cv2.imencode(".jpg", strip, [cv2.IMWRITE_JPEG_QUALITY, 75])
        # Named by content, so that an older copy of the page never shows another clip's frames.
        write_bytes(file := folder / f"{digest(clips[name].id)}.jpg", jpeg.tobytes())
        return file.name

    with thread_pool(threads) as pool, Decoder({THUMBNAIL: SLOTS}, threads) as decoder:
        return {name: file for name, file in zip(names, pool.map(write, names), strict=True) if file}
