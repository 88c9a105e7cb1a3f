"""A decoded frame to a network's geometry: upright and undistorted, scaled straight from the decoder's planes."""

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from avlearn.media.grid import Geometry, Unreadable

MAX_ASPECT_RATIO = 32


class Scaler:
    def __init__(self, geometry: Geometry, stream: av.VideoStream) -> None:
        self._geometry, self._pixel_shape = geometry, float(stream.sample_aspect_ratio or 1)
        self._reformatter = VideoReformatter()
        # Without full chroma, swscale's RGB has half the colour resolution and is 1.5 levels too dark.
        self._flags = Interpolation[geometry.interpolation.upper()] | Interpolation.FULL_CHR_H_INT

    def write(self, frame: av.VideoFrame, image: np.ndarray) -> None:
        """Fill `image`, which is uint8 [H, W, 3]."""
        turns, size = self._fit(frame)
        if size == (frame.width, frame.height):  # swscale only converts the colours, and is quick at that
            image[:] = self._crop(self._scaled(frame, size, "rgb24").to_ndarray(), turns)
            return
        # swscale gives the same colours in planes in under half the time, and only the crop has to be interleaved.
        green, blue, red = (_pixels(plane) for plane in self._scaled(frame, size, "gbrp").planes)
        cv2.merge([self._crop(plane, turns) for plane in (red, green, blue)], image)

    def grey(self, frame: av.VideoFrame) -> np.ndarray:
        turns, size = self._fit(frame)
        return self._crop(self._scaled(frame, size, "gray").to_ndarray(), turns)

    def _fit(self, frame: av.VideoFrame) -> tuple[int, tuple[int, int]]:
        """The quarter turns that set the frame upright, and its width and height before them."""
        turns, resize = round(frame.rotation / 90) % 4, self._geometry.resize
        aspect = frame.width * self._pixel_shape / frame.height
        if max(aspect, 1 / aspect) > MAX_ASPECT_RATIO:
            raise Unreadable(f"its frames are more than {MAX_ASPECT_RATIO} times as long as they are wide")
        if isinstance(resize, int):
            return turns, (int(resize * max(1, aspect) + 1e-6), int(resize * max(1, 1 / aspect) + 1e-6))
        return turns, resize if turns % 2 else resize[::-1]

    def _scaled(self, frame: av.VideoFrame, size: tuple[int, int], colours: str) -> av.VideoFrame:
        return self._reformatter.reformat(frame, *size, colours, interpolation=self._flags, threads=1)

    def _crop(self, image: np.ndarray, turns: int) -> np.ndarray:
        image, (height, width) = np.rot90(image, turns) if turns else image, self._geometry.crop
        top, left = round((image.shape[0] - height) / 2), round((image.shape[1] - width) / 2)
        return image[top : top + height, left : left + width]


def _pixels(plane: av.video.plane.VideoPlane) -> np.ndarray:
    return np.ndarray((plane.height, plane.width), np.uint8, plane, strides=(plane.line_size, 1))  # type: ignore[arg-type]
