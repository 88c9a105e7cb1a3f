"""A decoded frame to a network's geometry: upright and undistorted, scaled straight from the decoder's planes."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.filter import Graph
from av.video.reformatter import ColorRange, Colorspace, Interpolation, VideoReformatter

from avlearn.media.colour import Colours
from avlearn.media.grid import Geometry, Unreadable
from avlearn.media.orientation import Orientation

MAX_ASPECT_RATIO = 32


class Scaler:
    """Scales a stream's frames to one geometry.

    If a frame's pixels have another shape than its stream's, its `opaque` holds their width over their height.
    """

    def __init__(self, geometry: Geometry, stream: av.VideoStream) -> None:
        self._geometry, self._pixel_shape = geometry, float(stream.sample_aspect_ratio or 1)
        self._reformatter = VideoReformatter()
        # swscale always antialiases. To go without, it only converts the colours and OpenCV scales.
        self._antialiases = geometry.interpolation != "bilinear_no_antialias"
        kernel = Interpolation[geometry.interpolation.removesuffix("_no_antialias").upper()]
        # Without full chroma, swscale's RGB has half the colour resolution and is 1.5 levels too dark.
        self._flags = kernel | Interpolation.FULL_CHR_H_INT

    def write(self, frame: av.VideoFrame, image: np.ndarray) -> None:
        """Fill `image`, which is uint8 [H, W, 3]."""
        orientation, size = self._fit(frame)
        if colours := Colours.of(frame):
            image[:] = self._converted(frame, colours, orientation, size)
        elif size == (frame.width, frame.height) or not self._antialiases:  # swscale is quick at colours alone
            image[:] = self._crop(_resized(self._scaled(frame, size, "rgb24").to_ndarray(), size), orientation)
        else:
            # swscale gives the same colours in planes in under half the time, and only the crop has to be interleaved.
            green, blue, red = (_pixels(plane, np.uint8) for plane in self._scaled(frame, size, "gbrp").planes)
            cv2.merge([self._crop(plane, orientation) for plane in (red, green, blue)], image)

    def grey(self, frame: av.VideoFrame) -> np.ndarray:
        orientation, size = self._fit(frame)
        if colours := Colours.of(frame):
            return cv2.cvtColor(self._converted(frame, colours, orientation, size), cv2.COLOR_RGB2GRAY)
        return self._crop(_resized(self._scaled(frame, size, "gray").to_ndarray(), size), orientation)

    def _converted(
        self, frame: av.VideoFrame, colours: Colours, orientation: Orientation, size: tuple[int, int]
    ) -> np.ndarray:
        """Colours are costly to convert, so the planes are scaled and cropped first."""
        # The same matrix on both sides makes swscale leave the planes as they are, whatever the frame's tag.
        tags = {"src_colorspace": Colorspace.ITU601, "dst_colorspace": Colorspace.ITU601}
        planes = self._scaled(frame, size, "yuv444p16le", **tags, dst_color_range=ColorRange.MPEG).planes
        crops = [self._crop(_resized(_pixels(plane, np.uint16), size), orientation) for plane in planes]
        return colours.to_rgb(np.dstack(crops))

    def _fit(self, frame: av.VideoFrame) -> tuple[Orientation, tuple[int, int]]:
        """What sets the frame upright, and its width and height before that."""
        orientation, resize = Orientation.of(frame), self._geometry.resize
        pixel_shape = frame.opaque if isinstance(frame.opaque, float) else self._pixel_shape
        aspect = frame.width * pixel_shape / frame.height
        if max(aspect, 1 / aspect) > MAX_ASPECT_RATIO:
            raise Unreadable(f"its frames are more than {MAX_ASPECT_RATIO} times as long as they are wide")
        if isinstance(resize, int):
            return orientation, (int(resize * max(1, aspect) + 1e-6), int(resize * max(1, 1 / aspect) + 1e-6))
        return orientation, resize if orientation.turns % 2 else resize[::-1]

    def _scaled(self, frame: av.VideoFrame, size: tuple[int, int], colours: str, **tags: int) -> av.VideoFrame:
        size = size if self._antialiases else (frame.width, frame.height)
        frame = _as_progressive(frame) if frame.interlaced_frame else frame
        return self._reformatter.reformat(frame, *size, colours, interpolation=self._flags, threads=1, **tags)

    def _crop(self, image: np.ndarray, orientation: Orientation) -> np.ndarray:
        image, (height, width) = orientation.upright(image), self._geometry.crop
        top, left = round((image.shape[0] - height) / 2), round((image.shape[1] - width) / 2)
        return image[top : top + height, left : left + width]


def _as_progressive(frame: av.VideoFrame) -> av.VideoFrame:
    """swscale would shrink each field apart and comb whatever moves. Shrunk as one picture, the fields blend."""
    graph = Graph()
    graph.threads = 1
    source = graph.add_buffer(None, frame.width, frame.height, frame.format, time_base=Fraction(1))
    graph.link_nodes(source, graph.add("setfield", "prog"), graph.add("buffersink")).vpush(frame)
    return graph.vpull()


def _resized(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return image if image.shape[1::-1] == size else cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


def _pixels(plane: av.video.plane.VideoPlane, kind: type[np.generic]) -> np.ndarray:
    strides = plane.line_size, np.dtype(kind).itemsize
    return np.ndarray((plane.height, plane.width), kind, plane, strides=strides)
