"""A folder of numbered pictures, served like a video file without sound."""

import errno
import io
import math
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace
from typing import cast

import av
import numpy as np
from PIL import Image, ImageOps

from avlearn.media.frame_names import numbered_frames
from avlearn.media.grid import Unreadable
from avlearn.media.video import INTERLEAVE_SECONDS, MAX_PIXELS, Packet, Video

FOLDER_FPS = 30
FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")


def _rgb(content: bytes) -> np.ndarray:
    with Image.open(io.BytesIO(content), formats=FORMATS) as image:
        if image.width * image.height > MAX_PIXELS:
            raise Unreadable(f"its {image.width}×{image.height} frames are over the limit of 8192×8192")
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to 8 bits
            return np.dstack([np.asarray(image) >> 8] * 3).astype(np.uint8)
        return np.asarray(image.convert("RGB"))


class PictureDecoder:
    """Stands in for a codec context. A packet holds only a file's name, so a picture is read only if it is decoded."""

    name, skip_frame = "pictures", "DEFAULT"

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def decode(self, packet: av.Packet | None = None) -> list[av.VideoFrame]:
        if packet is None:
            return []
        content = (self._folder / os.fsdecode(bytes(packet))).read_bytes()
        try:
            frame = av.VideoFrame.from_ndarray(_rgb(content), "rgb24")
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise av.InvalidDataError(errno.EINVAL, str(error)) from None
        frame.pts = packet.pts
        return [frame]

    def flush_buffers(self) -> None:
        """No picture is held back."""


class FrameFolder(Video):
    frames_stand_alone = True

    def __init__(self, folder: Path) -> None:
        with os.scandir(folder) as entries:
            self._names = numbered_frames(entry.name for entry in entries if entry.is_file())
        if not self._names:
            raise Unreadable("it is a folder without numbered pictures")
        self._first = 0
        stream = SimpleNamespace(
            codec_context=PictureDecoder(folder),
            time_base=Fraction(1, FOLDER_FPS),
            guessed_rate=Fraction(FOLDER_FPS),
            sample_aspect_ratio=None,
        )
        super().__init__(cast(av.VideoStream, stream), None, 0.0)

    def seek(self, seconds: float) -> None:
        self._first = int(seconds * FOLDER_FPS)

    def packets(self, end: float | None) -> Iterator[Packet]:
        last = math.inf if end is None else (end + INTERLEAVE_SECONDS) * FOLDER_FPS
        for number in range(self._first, int(min(last, len(self._names)))):
            data = av.Packet(os.fsencode(self._names[number]))
            data.pts, data.is_keyframe = number, True
            yield Packet(data, True, number / FOLDER_FPS, 1 / FOLDER_FPS)
