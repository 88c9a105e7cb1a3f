"""The eight ways in which a display matrix can turn and reflect a frame."""

import struct
from typing import NamedTuple, Self

import av
import numpy as np
from av.sidedata.sidedata import Type


class Orientation(NamedTuple):
    is_reflected: bool  # top to bottom, before it is turned
    turns: int  # quarters, anticlockwise

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        matrix = frame.side_data.get(Type.DISPLAYMATRIX)
        if matrix is None:
            return cls(False, 0)
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
        # FFmpeg's angle is that of the frame's x axis, which a reflection from top to bottom leaves alone.
        return cls(a * d < b * c, round(frame.rotation / 90) % 4)

    def upright(self, image: np.ndarray) -> np.ndarray:
        image = image[::-1] if self.is_reflected else image
        return np.rot90(image, self.turns) if self.turns else image
