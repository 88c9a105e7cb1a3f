"""One decode of a clip, delivering every geometry and the sound."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import av
import numpy as np

from avlearn.media.grid import (
    DecodedClip,
    Source,
    Unreadable,
    Wanted,
    frames_bytes,
    frames_in,
    piece_slot_times,
    slot_times,
    sound_windows,
)
from avlearn.media.open_clip import Bookmark
from avlearn.media.packets import open_video, scan
from avlearn.media.picture import FramePicker
from avlearn.media.sound import SoundPicker
from avlearn.media.video import Video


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
def decode(
    source: Source,
    wanted: Wanted,
    pairs: bool = False,
    buffer: np.ndarray | None = None,
    bookmark: Bookmark | None = None,
) -> DecodedClip:
    """`pairs` asks for the frames that flow is computed from. The frames are written in `buffer`, if it is given.

    With a `bookmark`, a span goes on from where the one before it stopped, and comes out the same as without.
    """
    frames = frames_in(np.empty(frames_bytes(wanted), np.uint8) if buffer is None else buffer, wanted)
    with ExitStack() as files:
        bookmark = bookmark or files.enter_context(closing(Bookmark()))
        video, scanned, seconds, packets = files.enter_context(bookmark.read_clip(source))
        times = piece_slot_times(seconds) if source.is_piece else slot_times(seconds)
        picture = FramePicker(video, scanned, source.start + times, frames, pairs, bookmark.pause)
        sound = sound_picker(video, source, seconds)
        # Both streams are always decoded, so what is recorded of a clip does not depend on the backbones.
        for packet in packets:
            (picture if packet.is_picture else sound).feed(packet)
        bookmark.pause = picture.finish()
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
