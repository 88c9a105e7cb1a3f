"""What the tests of decoding share: small generated videos, and what the ffmpeg program makes of them."""

import numpy as np
from helpers import ffmpeg

from avlearn.media.decode import decode
from avlearn.media.grid import Geometry, Source, slots_for
from avlearn.media.revision import revision

SMALL = Geometry(48, (48, 64))
X264 = ["-c:v", "libx264", "-crf", 10, "-preset", "ultrafast", "-pix_fmt", "yuv420p"]


def lavfi(*graphs):
    return [argument for graph in graphs for argument in ("-f", "lavfi", "-i", graph)]


def read(path, *span, geometry=SMALL, pairs=False):
    """The clip, its 80 frames and its revision."""
    source = Source(str(path), *span)
    clip = decode(source, {geometry: slots_for(8)}, pairs)
    return clip, clip.frames[geometry].pixels.astype(float), revision(source)


def shown(path, filters="null", size=(48, 64)):
    """Every frame as the ffmpeg program shows it."""
    scale = f"{filters},scale={size[1]}:{size[0]}:flags=bilinear+full_chroma_int"
    raw = ffmpeg("-i", path, "-vf", scale, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    return np.frombuffer(raw, np.uint8).reshape(-1, *size, 3).astype(float)
