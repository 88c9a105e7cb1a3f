"""Playing files that were joined with `cat` one after another, as if they were one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import av
from av.packet import PacketSideData, packet_sidedata_type_from_literal
from av.video.reformatter import ColorRange

from avlearn.media.colour import Colours
from avlearn.media.grid import Unreadable, Unsupported
from avlearn.media.local_file import identity
from avlearn.media.orientation import Orientation
from avlearn.media.streams import first_frame
from avlearn.media.video import INTERLEAVE_SECONDS, Packet, Video, unlike_recordings
from avlearn.media.video_file import VideoFile, open_file

# These decoders follow a change of size or settings: from the frames themselves, or from a key frame's side data.
SELF_DESCRIBING, TAKES_NEW_SETTINGS = ("vp8", "vp9"), ("h264", "hevc")
NEW_EXTRADATA = packet_sidedata_type_from_literal("new_extradata")


class _Recording(NamedTuple):
    seconds: float
    stated_seconds: float
    settings: dict[str, object]  # that a decoder has from the header, and would not follow into the next recording


@dataclass
class JoinedFiles(Video):
    """Joined files as one video. FFmpeg opens each file separately, and the first one's decoders read them all."""

    first: VideoFile
    parts: list[range]

    def __post_init__(self) -> None:
        self._from = self._stated_seconds = 0.0

    @property
    def sound_tracks(self) -> int:
        return self.first.sound_tracks

    @property
    def stated_seconds(self) -> float:
        return self._stated_seconds

    def seek(self, seconds: float) -> None:
        self._from = seconds

    def packets(self, end: float | None) -> Iterator[Packet]:
        path, track, start = self.first.path, self.first.track, 0.0
        settings = _recording(path, track, self.parts[0], identity(path)).settings
        for part in self.parts:
            if end is not None and start >= end:
                return
            recording = _recording(path, track, part, identity(path))
            self._stated_seconds += max(recording.stated_seconds, recording.seconds)
            if start + recording.seconds > self._from:
                for name, value in recording.settings.items():  # a later one may lack sound
                    if value != settings.get(name):
                        raise unlike_recordings(name)
                with open_file(path, track, part) as own:
                    if self._from > start + INTERLEAVE_SECONDS:
                        own.seek(self._from - start)
                    for packet in own.packets(None if end is None else end - start):
                        yield self._adopted(packet, own, start)
            start += recording.seconds

    def _adopted(self, packet: Packet, own: VideoFile, start: float) -> Packet:
        """The packet as one of the first recording's streams, `start` seconds later."""
        data, codec = packet.data, own.picture.codec_context
        if packet.is_picture and data.is_keyframe and codec.name in TAKES_NEW_SETTINGS and codec.extradata:
            settings = PacketSideData(NEW_EXTRADATA, len(codec.extradata))  # type: ignore[call-arg]
            settings.update(codec.extradata)
            data.set_sidedata(settings)
        stream = self.picture if packet.is_picture else self.sound
        if packet.time is None or not (stream and stream.time_base and data.time_base):
            return packet
        ratio, shift = float(data.time_base / stream.time_base), (start + self.origin - own.origin) / stream.time_base
        data.pts, data.dts = (None if each is None else round(each * ratio + shift) for each in (data.pts, data.dts))
        data.stream, data.time_base = stream, stream.time_base
        stamp = data.dts if data.pts is None else data.pts
        return packet._replace(time=(stamp or 0) * float(stream.time_base) - self.origin)


@lru_cache(1024)
def _recording(path: str, track: int, part: range, _identity: object) -> _Recording:
    """Describe one recording. The answer is cached, so that each of a file's spans need not read all before it."""
    seconds, frame = 0.0, None
    try:
        with open_file(path, track, part) as video:
            for data, is_picture, time, length in video.packets(None):
                if is_picture and frame is None:
                    frame = first_frame(video.picture, data)
                if time is not None and not data.is_discard:
                    seconds = max(seconds, time + (length or is_picture * video.frame_seconds))
            if frame := frame or first_frame(video.picture, None):
                return _Recording(seconds, video.stated_seconds, _settings(video, frame))
    except Unsupported:
        raise
    except (av.FFmpegError, Unreadable):
        pass
    raise Unsupported(
        f"it joins several files, and the one at byte {part.start} has no picture that can be read; "
        "join the others with `ffmpeg -f concat`"
    )


def _settings(video: VideoFile, frame: av.VideoFrame) -> dict[str, object]:
    picture, sound = video.picture.codec_context, video.sound and video.sound.codec_context
    settings: dict[str, object] = {
        "container": video.container.format.name,
        "picture codec": picture.name,
        "pixel shape": video.picture.sample_aspect_ratio or 1,
        "orientation": Orientation.of(frame),
        "colours": (frame.colorspace, frame.color_range == ColorRange.JPEG, Colours.of(frame)),
    }
    if picture.name not in SELF_DESCRIBING + TAKES_NEW_SETTINGS:
        settings["picture size"] = (frame.width, frame.height)
        settings["picture codec's settings"] = (frame.format.name, picture.extradata)
    if sound:
        settings["sound"] = (sound.name, sound.sample_rate, sound.channels, sound.extradata)
    return settings
