"""Picking frames by time as they are decoded, and scaling only those."""

import math
from bisect import bisect_left, bisect_right
from typing import NamedTuple

import av
import numpy as np

from avlearn.media.grid import FLOW_GEOMETRY, FLOW_SLOTS, SLOTS, Frames, Geometry, Unreadable
from avlearn.media.packets import PacketScan
from avlearn.media.scaling import Scaler
from avlearn.media.video import INTERLEAVE_SECONDS, Packet, Video


class Shown(NamedTuple):
    frame: av.VideoFrame
    time: float


class Pause(NamedTuple):
    """The state of a decoder that has filled its slots, and can go on to later ones."""

    codec: av.VideoCodecContext
    last_packet: float  # its time
    frames: list[Shown]  # all that it has given, from the one in the last slot
    useful_until: float  # by this time, another key frame has probably come


class FramePicker:
    """Fills each slot with the frame that a player would show at the slot's time."""

    def __init__(
        self,
        video: Video,
        scanned: PacketScan,
        times: np.ndarray,
        frames: dict[Geometry, Frames],
        pairs: bool,
        pause: Pause | None = None,
    ) -> None:
        """With a `pause`, it goes on from there."""
        self.pairs: dict[int, np.ndarray] = {}
        self.frame_times = np.zeros(SLOTS)
        self._pair_slots = FLOW_SLOTS if pairs else ()
        self._before: av.VideoFrame | None = None
        self._video, self._scanned, self._times = video, scanned, times.tolist()
        self._codec = pause.codec if pause else video.picture.codec_context
        self._time_base = float(video.picture.time_base or 0)
        self._targets = [(Scaler(geometry, video.picture), target) for geometry, target in frames.items()]
        self._grey = Scaler(FLOW_GEOMETRY, video.picture)
        self._slot = 0
        self._showing: av.VideoFrame | None = None
        self._showing_since = -math.inf
        self._skipping = False
        self._fed = self._failed = 0
        # In H.264 a frame that no other refers to can be left out, unless a slot shows it or flow needs it.
        is_sparse = self._codec.name == "h264" and len(scanned.frames) and not pairs
        latest = (np.searchsorted(scanned.frames, times + 1e-6, "right") - 1).clip(0)
        self._needed = set(scanned.frames[latest].tolist()) if is_sparse else None
        self._for_flow = set[float]()
        self._passed_over: Packet | None = None
        if video.frames_stand_alone:
            self._needed = set(scanned.frames[latest].tolist())
            neighbours = latest[list(self._pair_slots)] + 1
            neighbours[neighbours == len(scanned.frames)] -= 2  # the last frame has only the one before it
            self._for_flow = set(scanned.frames[neighbours].tolist())
        self._recent = list[Shown]()
        self._last_packet = self._done_until = pause.last_packet if pause else None
        for shown in pause.frames if pause else []:
            self._show(*shown)

    @property
    def decoded_share(self) -> float:
        return 1 - self._failed / max(self._fed, 1)

    def feed(self, packet: Packet) -> None:
        if self._slot == SLOTS:
            return
        if self._video.frames_stand_alone:
            self._feed_if_needed(packet)
            return
        if self._done_until is not None:
            self._done_until = None if packet.time == self._done_until else self._done_until
            return
        if self._scanned.key_frames and self._can_skip(packet.time or 0.0, packet.data.is_keyframe):
            return
        self._fed, self._last_packet = self._fed + 1, packet.time
        is_spare = False
        if self._needed and self._showing and (packet.time or 0.0) < self._times[-1]:  # later ones are the next span's
            # The two fields of an interlaced frame can be two packets.
            is_spare = packet.time not in self._needed and not self._showing.interlaced_frame
        if self._needed:
            self._codec.skip_frame = "NONREF" if is_spare else "DEFAULT"
        self._failed += not self._decode(packet.data)

    def _feed_if_needed(self, packet: Packet) -> None:
        before, self._passed_over = self._passed_over, None
        if packet.time in (self._needed or ()):
            self._fed += 1
            if not self._decode(packet.data):
                self._failed += 1
                if before:  # a player would still be showing it
                    self._decode(before.data)
        elif packet.time in self._for_flow or (self._failed and self._showing is None):
            self._decode(packet.data)
        else:
            self._passed_over = packet

    def _can_skip(self, time: float, is_key_frame: bool) -> bool:
        """In a long clip, most groups of pictures hold no slot and need no decoding."""
        reach = self._scanned.reach
        slot = bisect_right(self._times, time - reach, self._slot)
        upcoming = self._times[slot] if slot < SLOTS else math.inf
        resume_at = self._scanned.key_frame_before(upcoming - reach)
        if self._skipping:
            self._skipping = not (is_key_frame and time >= resume_at)
        elif slot < SLOTS and time < resume_at - reach:
            self._decode(None)
            self._codec.flush_buffers()
            self._skipping = True
        return self._skipping

    def finish(self) -> Pause | None:
        if self._slot == SLOTS and self._last_packet is not None and not self._skipping:
            since_key_frame = self._last_packet - max(self._scanned.key_frame_before(self._last_packet), 0)
            useful_until = self._last_packet + since_key_frame + INTERLEAVE_SECONDS
            return None if self._failed else Pause(self._codec, self._last_packet, self._recent, useful_until)
        self._decode(None)
        if self._showing is None:
            raise Unreadable("none of its frames can be decoded")
        # The last frame has no next one, so its motion is the motion into it.
        self._fill_slots_before(math.inf, self._showing, (self._before or self._showing, self._showing))
        return None

    def _decode(self, packet: av.Packet | None) -> bool:
        """False if the packet is damaged."""
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError:
            return False
        for frame in frames:
            if pixel_shape := self._video.joined_pixel_shape:
                # The decoder is a few frames ahead, so it may be in the next recording already.
                is_behind = (frame.width, frame.height) != (self._codec.width, self._codec.height)
                frame.opaque = self._showing.opaque if is_behind and self._showing else pixel_shape
            time = -math.inf if frame.pts is None else frame.pts * self._time_base - self._video.origin
            if time <= self._showing_since:  # missing or repeated: it follows the frame before
                time = 0.0 if self._showing is None else self._showing_since + self._video.frame_seconds
            self._show(frame, time)
        return True

    def _show(self, frame: av.VideoFrame, time: float) -> None:
        self._recent = [*(self._recent if self._slot == SLOTS else self._recent[-1:]), Shown(frame, time)]
        if self._showing is not None:
            self._fill_slots_before(time, self._showing, (self._showing, frame))
        self._before, self._showing, self._showing_since = self._showing, frame, time

    def _fill_slots_before(self, time: float, frame: av.VideoFrame, pair: tuple[av.VideoFrame, ...]) -> None:
        first = self._slot
        self._slot = max(first, bisect_left(self._times, time - 1e-6))
        if self._slot == first:
            return
        filled = range(first, self._slot)
        self.frame_times[first : self._slot] = self._showing_since
        for scaler, target in self._targets:
            if images := [target[slot] for slot in filled if slot in target]:
                scaler.write(frame, images[0])
                for repeat in images[1:]:
                    repeat[:] = images[0]
        if slots := [slot for slot in filled if slot in self._pair_slots]:
            self.pairs |= dict.fromkeys(slots, np.stack([self._grey.grey(each) for each in pair]))
