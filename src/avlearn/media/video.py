"""An open clip, whether it is a file or a folder of frames."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import av

from avlearn.media.grid import Unsupported

MAX_PIXELS = 8192 * 8192
# Packets are stored near their time, but not in time order.
INTERLEAVE_SECONDS, FAR_SECONDS = 5.0, 60.0


def unlike_recordings(difference: str) -> Unsupported:
    return Unsupported(
        f"it joins recordings that differ in their {difference}; "
        "convert each to the same format, and join those with `ffmpeg -f concat`"
    )


class Packet(NamedTuple):
    data: av.Packet
    is_picture: bool
    time: float | None
    length: float


@dataclass
class Video(ABC):
    picture: av.VideoStream
    sound: av.AudioStream | None
    origin: float  # the timestamp that is time 0 for both streams

    frames_stand_alone: ClassVar[bool] = False  # no frame is needed to decode another

    @cached_property
    def frame_seconds(self) -> float:
        return 1 / float(self.picture.guessed_rate or 25)

    @cached_property
    def sound_decoder(self) -> av.AudioCodecContext | None:
        return self.sound.codec_context if self.sound else None

    @property
    def sound_tracks(self) -> int:
        return 0

    @property
    def stated_seconds(self) -> float:
        """The length that a header gives, or 0 if there is none to hold the packets against."""
        return 0.0

    @property
    def joined_pixel_shape(self) -> float | None:
        """Of the frame decoded last, if it may be of another recording than the one that the stream describes."""
        return None

    @abstractmethod
    def seek(self, seconds: float) -> None:
        """Move to a key frame that is before this time. Only for a clip of which nothing has been read."""

    @abstractmethod
    def packets(self, end: float | None) -> Iterator[Packet]:
        """The packets of both streams, until the clip ends or breaks off, or both are well past `end`."""
