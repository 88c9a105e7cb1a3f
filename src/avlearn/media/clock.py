"""One steady clock for recordings that were joined, or whose timestamps restart or jump."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from avlearn.media.video import FAR_SECONDS, INTERLEAVE_SECONDS

# A stream that steps back by more than this has restarted.
STEP_SECONDS = 0.25
# Nothing in either stream for longer than this is a jump and not a pause. The ffmpeg program has the same limit.
JUMP_SECONDS = 10.0
# A recording that was cut from a broadcast can start its sound this long before its picture.
OVERLAP_SECONDS = 1.5
HELD_BACK = 3  # packets of one recording that FFmpeg can give after the first of the next
MOST_REORDERED = 16  # frames, in H.264 and HEVC


@dataclass(slots=True)
class _Track:
    offset: float
    last: float = -math.inf  # when its latest packet is decoded, on the steady clock


class Clock:
    """Gives each packet, in the file's order, the seconds to add to its timestamps.

    The first stream to break off goes on from where the recording before it ended. The other then takes the same
    offset, which keeps the two in step.
    """

    def __init__(self, can_jump: bool, offset: float = 0.0, time: float = 0.0) -> None:
        """Reading starts at `time`, where `offset` holds. Unless the clock `can_jump`, any gap is a real one."""
        self._can_jump, self._tracks, self._reached = can_jump, (_Track(offset), _Track(offset)), time
        self.mended_at = time if offset else None  # the latest time at which an offset changed

    def offset(self, is_picture: bool) -> float:
        return self._tracks[is_picture].offset

    def is_stray(self, decoded: float, shown: float, length: float, ahead: Iterable[tuple[bool, float]]) -> bool:
        """Whether a frame's two timestamps lie on either side of a jump, as those of a reordered frame can.

        `ahead` says of the next packets whether they are pictures, and when they are decoded.
        """
        if abs(shown - decoded) < JUMP_SECONDS + MOST_REORDERED * length:
            return False
        # If the sound has played on, or is about to, the picture only pauses.
        if abs(shown + self.offset(True) - self._reached) < JUMP_SECONDS:
            return False
        if {is_picture for is_picture, time in ahead if JUMP_SECONDS / 2 < time - decoded < JUMP_SECONDS} == {False}:
            return False
        self.mended_at = self._reached
        return True

    def begin_sound(self, shown: float, ahead: Iterable[tuple[bool, float]]) -> None:
        """The first sound of a file may be of a later recording, whose picture is just about to restart."""
        sound, picture = self._tracks
        lag = self._reached - shown - sound.offset
        if lag < STEP_SECONDS or sound.offset != picture.offset:
            return
        for time in islice((time for is_picture, time in ahead if is_picture), HELD_BACK):
            if time + picture.offset < picture.last - STEP_SECONDS and abs(shown - time) < lag:
                sound.offset, sound.last, self.mended_at = self._reached - shown, self._reached, self._reached
                return

    def advance(self, is_picture: bool, decoded: float, shown: float, length: float, is_key_frame: bool) -> float:
        track = self._tracks[is_picture]
        if abs(decoded + track.offset - track.last) > STEP_SECONDS:
            offset = self._after_step(track, self._tracks[not is_picture].offset, decoded, shown, is_key_frame)
            if offset != track.offset:
                track.offset, self.mended_at = offset, self._reached
        track.last = decoded + track.offset
        if (end := shown + track.offset + length) > self._reached:
            self._reached = end
        return track.offset

    def _after_step(self, track: _Track, other: float, decoded: float, shown: float, is_key_frame: bool) -> float:
        earliest = max(track.last - OVERLAP_SECONDS, self._reached - INTERLEAVE_SECONDS)
        if other != track.offset and earliest < decoded + other < self._reached + JUMP_SECONDS:
            return other
        time = decoded + track.offset
        if self._can_jump:
            # A stream that first appears in a later recording has no past of its own to step back from.
            floor = track.last if math.isfinite(track.last) else self._reached - FAR_SECONDS
            is_broken = not floor < time < self._reached + JUMP_SECONDS
        else:  # decoding times may be guessed here, and are sure only at key frames
            is_broken = is_key_frame and time < track.last
        return self._reached - shown if is_broken else track.offset
