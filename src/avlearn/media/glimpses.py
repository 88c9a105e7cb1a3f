"""A quick, coarse decode: small frames of a clip's start, and of its key frames after that."""

import math
from contextlib import suppress

import av
import numpy as np

from avlearn.media.decode import blaming_the_file
from avlearn.media.grid import Geometry, Source, Unreadable
from avlearn.media.packets import MAX_HOURS, open_video
from avlearn.media.scaling import Scaler
from avlearn.media.video import INTERLEAVE_SECONDS

GEOMETRY = Geometry((64, 64), (64, 64))
# The least time between frames that are kept, in the start and after it.
DENSE_SECONDS, SPARSE_SECONDS = 0.045, 2.0


@blaming_the_file()
def glimpses(source: Source, dense_seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """Rising times from the clip's start, and the upright frames uint8 [n, 64, 64, 3] that show at them."""
    times, frames, span = list[float](), [], min((source.end or math.inf) - source.start, MAX_HOURS * 3600)
    with open_video(source) as video:
        codec, scaler = video.picture.codec_context, Scaler(GEOMETRY, video.picture)
        if codec.name in ("h264", "hevc"):
            codec.options |= {"skip_loop_filter": "all"}  # blocks do not show at this size
        time_base, shown, fed = float(video.picture.time_base or 0), -math.inf, -math.inf

        def feed(packet: av.Packet | None) -> None:
            nonlocal shown
            with suppress(av.FFmpegError):
                for frame in codec.decode(packet):
                    time = -math.inf if frame.pts is None else frame.pts * time_base - video.origin
                    shown = time if time > shown else max(0, shown + video.frame_seconds)
                    if 0 <= (time := shown - source.start) < span and (not times or time - times[-1] > DENSE_SECONDS):
                        scaler.write(frame, image := np.empty((*GEOMETRY.crop, 3), np.uint8))
                        times.append(time)
                        frames.append(image)

        for packet in (packet for packet in video.packets(source.end) if packet.is_picture):
            time = (shown if packet.time is None else packet.time) - source.start
            if video.frames_stand_alone and time < (times[-1] + DENSE_SECONDS if times else 0):
                continue
            if time < min(dense_seconds, span) + 1:
                # Frames that no other refers to can be left out if the rest have times of their own, and are many.
                is_spare = times and packet.data.pts is not None and video.frame_seconds < DENSE_SECONDS
                codec.skip_frame = "NONREF" if is_spare and codec.name in ("h264", "hevc") else "DEFAULT"
                feed(packet.data)
            elif packet.time is None or time > span + INTERLEAVE_SECONDS:
                break
            elif packet.data.is_keyframe and time - fed > SPARSE_SECONDS:
                feed(None)
                codec.flush_buffers()
                feed(packet.data)
                fed = time
        feed(None)
    if not times:
        raise Unreadable("none of its frames can be decoded")
    return np.array(times), np.stack(frames)
