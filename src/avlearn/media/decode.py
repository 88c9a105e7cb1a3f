"""One decode of a clip, delivering every geometry and the sound."""

from collections.abc import Iterator
from contextlib import contextmanager

import av
import numpy as np

from avlearn.media.grid import (
    DecodedClip,
    Source,
    Unreadable,
    Wanted,
    grid_seconds,
    piece_slot_times,
    slot_times,
    sound_windows,
)
from avlearn.media.picture import FramePicker
from avlearn.media.sound import SoundPicker
from avlearn.media.timeline import open_video, scan

SILENCE = 1e-4  # −80 dB: about three steps of 16-bit sound


@contextmanager
def _blaming_the_file() -> Iterator[None]:
    """Raise `Unreadable` if the file is at fault, and leave an `OSError` from reading it as it is."""
    try:
        yield
    except av.FFmpegError as error:
        raise Unreadable(f"it is damaged or not a video ({error.strerror})") from None
    except (ValueError, ArithmeticError) as error:  # from streams that state a size or a rate of zero, say
        raise Unreadable(f"its streams make no sense ({error})") from None


@_blaming_the_file()
def duration(source: Source) -> float:
    return scan(source).end - source.start


@_blaming_the_file()
def decode(source: Source, wanted: Wanted, pairs: bool = False) -> DecodedClip:
    """`pairs` asks for the frames that flow is computed from."""
    timeline = scan(source)
    seconds = grid_seconds(timeline.end - source.start)
    times = piece_slot_times(seconds) if source.is_piece else slot_times(seconds)
    with open_video(source) as video:
        picture = FramePicker(video, timeline, source.start + times, wanted, pairs)
        sound = SoundPicker(video, [(source.start + start, length) for start, length in sound_windows(seconds)])
        # Both streams are always decoded, so what is recorded of a clip does not depend on the backbones.
        for packet in video.packets(source.end):
            (picture if packet.stream_index == video.picture.index else sound).feed(packet)
        picture.finish()
        sound.finish()
    has_sound = bool(np.abs(sound.sound).max() > SILENCE)
    return DecodedClip(
        seconds,
        picture.frame_times - source.start,
        picture.frames,
        sound.sound,
        has_sound,
        picture.decoded_share * timeline.share,
        picture.pairs,
    )
