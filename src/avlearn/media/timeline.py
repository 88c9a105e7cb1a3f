"""Opening a video and reading its timeline from its packets, since headers can be wrong."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from avlearn.media.grid import Source, Unreadable
from avlearn.media.local_file import LocalFile

MAX_PIXELS = 8192 * 8192
MAX_HOURS = 24
# Containers that hold their own data. Playlists and the like would open other files or hosts.
CONTAINERS = "asf,avi,flv,gif,h264,hevc,ivf,m4v,matroska,mov,mpeg,mpegts,mpegvideo,mxf,nut,ogg,rm"
# Packets are stored near their time, but not in time order.
INTERLEAVE_SECONDS, FAR_SECONDS = 5.0, 60.0
# A clip whose packets fit in this, counting what each costs beside its data, is read only once.
KEPT_BYTES, PACKET_BYTES = 32 << 20, 1000


class Packet(NamedTuple):
    data: av.Packet
    is_picture: bool
    time: float | None
    length: float


@dataclass
class Video:
    container: InputContainer
    picture: av.VideoStream
    sound: av.AudioStream | None
    origin: float  # the timestamp that is time 0 for both streams

    @cached_property
    def frame_seconds(self) -> float:
        return 1 / float(self.picture.guessed_rate or 25)

    def seek(self, seconds: float) -> None:
        self.container.seek(int((self.origin + seconds) * av.time_base))

    def packets(self, end: float | None) -> Iterator[Packet]:
        """The packets of both streams, until the file ends or breaks off, or both are well past `end`."""
        # A packet makes a new Fraction each time that it is asked for its own time base.
        time_bases = {s.index: (s.time_base or 0).as_integer_ratio() for s in (self.picture, self.sound) if s}
        unfinished, picture = set(time_bases), self.picture.index
        with suppress(av.FFmpegError):
            for data in self.container.demux(streams=sorted(unfinished)):
                if not data.size:
                    continue
                index, stamp = data.stream_index, data.dts if data.pts is None else data.pts
                numerator, denominator = time_bases[index]
                time = None if stamp is None or not numerator else stamp * numerator / denominator - self.origin
                if end is not None and (time or 0) > end + INTERLEAVE_SECONDS:
                    unfinished.discard(index)
                    # The other stream may have ended, and reading on would make each span cost the whole file.
                    if not unfinished or (time or 0) > end + FAR_SECONDS:
                        return
                else:
                    yield Packet(data, index == picture, time, (data.duration or 0) * numerator / denominator)


@contextmanager
def _opened(path: str) -> Iterator[Video]:
    options = {"protocol_whitelist": "none", "format_whitelist": CONTAINERS}
    with LocalFile(path) as file, av.open(file, "r", options=options, metadata_errors="ignore") as container:
        cover_art = av.stream.Disposition.attached_pic
        picture = next((s for s in container.streams.video if not s.disposition & cover_art), None)
        if picture is None:
            raise Unreadable("it has no picture")
        if not picture.codec_context:
            raise Unreadable("its picture is in an unknown format")
        if picture.width * picture.height > MAX_PIXELS:
            raise Unreadable(f"its {picture.width}×{picture.height} frames are over the limit of 8192×8192")
        picture.codec_context.options = {"max_pixels": str(MAX_PIXELS)}  # frames can grow midway
        picture.codec_context.thread_count = 1  # clips are decoded in parallel instead
        sounds = [stream for stream in container.streams.audio if stream.codec_context]
        sound = max(sounds, key=lambda s: bool(s.disposition & av.stream.Disposition.default), default=None)
        yield Video(container, picture, sound, (container.start_time or 0) / av.time_base)


@contextmanager
def open_video(source: Source) -> Iterator[Video]:
    """Open a local file, positioned before a key frame that is before `source.start`."""
    with _opened(source.path) as video:
        has_index = not video.container.format.name.startswith("mpeg")
        lead = INTERLEAVE_SECONDS if has_index else FAR_SECONDS
        if source.start > lead and video.container.duration and (has_index or _lands_in_time(source)):
            video.seek(source.start - lead)
        yield video


def _lands_in_time(source: Source) -> bool:
    """A seek in a transport stream lands between key frames, and anywhere at all if its clock jumps."""
    with _opened(source.path) as video, suppress(av.FFmpegError):
        video.seek(source.start - FAR_SECONDS)
        key_frames = (p for p in video.packets(source.start) if p.is_picture and p.data.is_keyframe)
        times = [packet.time or math.nan for packet in islice(key_frames, 2)]
        return (
            len(times) == 2 and source.start - 2 * FAR_SECONDS < times[0] < times[1] < source.start - INTERLEAVE_SECONDS
        )
    return False


@dataclass
class Timeline:
    end: float  # of the longer stream, or of the source's span if that is sooner
    key_frames: list[float]  # empty if some packet has no time
    frames: np.ndarray  # when each frame shows; empty unless each has a time of its own
    share: float  # of the length that the header states; below 1 in a file that is cut short
    packets: list[Packet]  # empty if they were too many to keep

    def key_frame_before(self, time: float) -> float:
        index = bisect_right(self.key_frames, time)
        return self.key_frames[index - 1] if index > 1 else -math.inf


def scan(video: Video, source: Source) -> Timeline:
    """Read packet times without decoding, which costs about a twentieth of a decode."""
    end, untimed, key_frames, shown = 0.0, 0, [], array("d")
    kept, room, span_end = list[Packet](), KEPT_BYTES, source.end or math.inf
    for packet in video.packets(source.end):
        data, is_picture, time, length = packet
        if (room := room - data.size - PACKET_BYTES) > 0:
            kept.append(packet)
        if is_picture:
            shown.append(math.nan if data.pts is None or time is None else time)
        if time is None:
            untimed += is_picture
            continue
        end = max(end, time + (length or is_picture * video.frame_seconds))
        if min(end, span_end) - source.start > MAX_HOURS * 3600:
            raise Unreadable(f"it is longer than the limit of {MAX_HOURS} hours")
        if is_picture and data.is_keyframe:
            key_frames.append(time)
    end = max(end, untimed * video.frame_seconds)
    stated = min((video.container.duration or 0) / av.time_base - max(video.origin, 0), span_end)
    if end <= source.start:
        raise Unreadable(f"it ends before {source.start:g} s" if source.start else "it holds no frames")
    share = (end - source.start) / (stated - source.start) if stated > end + 1 else 1.0
    frames = np.sort(shown)
    frames = frames if (np.diff(frames) > 0).all() else frames[:0]
    return Timeline(min(end, span_end), [] if untimed else sorted(key_frames), frames, share, kept if room > 0 else [])
