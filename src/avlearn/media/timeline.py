"""Opening a video and reading its timeline from its packets, since headers can be wrong."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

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
INTERLEAVE_SECONDS = 5.0


@dataclass
class Video:
    container: InputContainer
    picture: av.VideoStream
    sound: av.AudioStream | None
    origin: float  # the timestamp that is time 0 for both streams

    @property
    def frame_seconds(self) -> float:
        return 1 / float(self.picture.guessed_rate or 25)

    def time(self, packet: av.Packet) -> float | None:
        stamp = packet.dts if packet.pts is None else packet.pts
        if stamp is None or packet.time_base is None:
            return None
        return stamp * packet.time_base.numerator / packet.time_base.denominator - self.origin

    def packets(self, end: float | None) -> Iterator[av.Packet]:
        """The packets of both streams, until the file ends or breaks off, or both are well past `end`."""
        unfinished = {stream.index for stream in (self.picture, self.sound) if stream}
        with suppress(av.FFmpegError):
            for packet in self.container.demux(streams=sorted(unfinished)):
                if end is not None and (self.time(packet) or 0) > end + INTERLEAVE_SECONDS:
                    unfinished.discard(packet.stream_index)
                    if not unfinished:
                        return
                elif packet.size:
                    yield packet


@contextmanager
def open_video(source: Source) -> Iterator[Video]:
    """Open a local file, positioned at a key frame before `source.start`."""
    options = {"protocol_whitelist": "none", "format_whitelist": CONTAINERS}
    with LocalFile(source.path) as file, av.open(file, "r", options=options, metadata_errors="ignore") as container:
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
        video = Video(container, picture, sound, (container.start_time or 0) / av.time_base)
        # Transport streams have no index, and a seek in one lands between key frames.
        if source.start > INTERLEAVE_SECONDS and container.duration and not container.format.name.startswith("mpeg"):
            container.seek(int((video.origin + source.start - INTERLEAVE_SECONDS) * av.time_base))
        yield video


@dataclass
class Timeline:
    end: float  # of the longer stream, or of the source's span if that is sooner
    key_frames: list[float]  # empty if some packet has no time
    frames: np.ndarray  # when each frame shows; empty unless each has a time of its own
    share: float  # of the length that the header states; below 1 in a file that is cut short

    def key_frame_before(self, time: float) -> float:
        index = bisect_right(self.key_frames, time)
        return self.key_frames[index - 1] if index > 1 else -math.inf


def scan(source: Source) -> Timeline:
    """Read packet times without decoding, which costs about a twentieth of a decode."""
    end, untimed, key_frames, shown = 0.0, 0, [], array("d")
    with open_video(source) as video:
        for packet in video.packets(source.end):
            is_picture = packet.stream_index == video.picture.index
            time = video.time(packet)
            if is_picture:
                shown.append(math.nan if packet.pts is None or time is None else time)
            if time is None:
                untimed += is_picture
                continue
            length = float(packet.duration * packet.time_base) if packet.duration and packet.time_base else 0.0
            end = max(end, time + (length or is_picture * video.frame_seconds))
            if min(end, source.end or end) - source.start > MAX_HOURS * 3600:
                raise Unreadable(f"it is longer than the limit of {MAX_HOURS} hours")
            if is_picture and packet.is_keyframe:
                key_frames.append(time)
        end = max(end, untimed * video.frame_seconds)
        stated = min((video.container.duration or 0) / av.time_base - max(video.origin, 0), source.end or math.inf)
    if end <= source.start:
        raise Unreadable(f"it ends before {source.start:g} s" if source.start else "it holds no frames")
    share = (end - source.start) / (stated - source.start) if stated > end + 1 else 1.0
    frames = np.sort(shown)
    frames = frames if (np.diff(frames) > 0).all() else frames[:0]
    return Timeline(min(end, source.end or end), [] if untimed else sorted(key_frames), frames, share)
