"""One decode of a clip, delivering every geometry and the sound."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from typing import NamedTuple

import av
import numpy as np

from avlearn.media.grid import (
    DecodedClip,
    Source,
    Unreadable,
    Wanted,
    frames_bytes,
    frames_in,
    grid_seconds,
    piece_slot_times,
    slot_times,
    sound_windows,
)
from avlearn.media.packets import PacketScan, open_video, scan
from avlearn.media.picture import FramePicker
from avlearn.media.sound import SoundPicker
from avlearn.media.video import Packet, Video


@contextmanager
def blaming_the_file() -> Iterator[None]:
    """Raise `Unreadable` if the file is at fault, and leave an `OSError` from reading it as it is."""
    try:
        yield
    except av.FFmpegError as error:
        raise Unreadable(f"it is damaged or not a video ({error.strerror})") from None
    except (ValueError, ArithmeticError) as error:  # from streams that state a size or a rate of zero, say
        raise Unreadable(f"its streams make no sense ({error})") from None


@blaming_the_file()
def duration(source: Source) -> float:
    with open_video(source) as video:
        return scan(video, source).end - source.start


class OpenClip(NamedTuple):
    video: Video
    scanned: PacketScan
    seconds: float
    packets: Iterable[Packet]


@contextmanager
def read_clip(source: Source) -> Iterator[OpenClip]:
    with ExitStack() as files:
        video = files.enter_context(open_video(source))
        scanned = scan(video, source)
        if not scanned.packets:
            files.close()
            video = files.enter_context(open_video(source))
        # Decoding one stream at a time is quicker, as its decoder stays in the processor's cache.
        packets = sorted(scanned.packets, key=attrgetter("is_picture")) or video.packets(source.end)
        yield OpenClip(video, scanned, grid_seconds(scanned.end - source.start), packets)


def sound_picker(video: Video, source: Source, seconds: float) -> SoundPicker:
    return SoundPicker(video, [(source.start + start, length) for start, length in sound_windows(seconds)])


def audible_track(source: Source, video: Video, default: SoundPicker) -> SoundPicker:
    """The default track's sound or, if that is silent, the first other track's that is not."""
    if video.sound_tracks < 2 or default.has_sound:
        return default
    for track in range(1, video.sound_tracks):
        with open_video(source, track) as other:
            sound = SoundPicker(other, default.windows)
            for packet in other.packets(source.end):
                if not packet.is_picture:
                    sound.feed(packet)
            sound.finish()
        if sound.has_sound:
            return sound
    return default


@blaming_the_file()
def decode(source: Source, wanted: Wanted, pairs: bool = False, buffer: np.ndarray | None = None) -> DecodedClip:
    """`pairs` asks for the frames that flow is computed from. The frames are written in `buffer`, if it is given."""
    frames = frames_in(np.empty(frames_bytes(wanted), np.uint8) if buffer is None else buffer, wanted)
    with read_clip(source) as (video, scanned, seconds, packets):
        times = piece_slot_times(seconds) if source.is_piece else slot_times(seconds)
        picture = FramePicker(video, scanned, source.start + times, frames, pairs)
        sound = sound_picker(video, source, seconds)
        # Both streams are always decoded, so what is recorded of a clip does not depend on the backbones.
        for packet in packets:
            (picture if packet.is_picture else sound).feed(packet)
        picture.finish()
        sound.finish()
        sound = audible_track(source, video, sound)
    return DecodedClip(
        seconds,
        picture.frame_times - source.start,
        frames,
        sound.sound,
        sound.has_sound,
        picture.decoded_share * scanned.share,
        picture.pairs,
    )
