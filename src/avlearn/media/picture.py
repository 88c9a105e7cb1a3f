"""Picking frames by time as they are decoded, and scaling only those."""

import math
from collections import defaultdict

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from avlearn.media.grid import FLOW_GEOMETRY, FLOW_SLOTS, SLOTS, Geometry, Unreadable, Wanted
from avlearn.media.timeline import Timeline, Video

MAX_ASPECT_RATIO = 32
# How far from a frame's own time the packets that it needs may lie.
REORDER_SECONDS = 1.0


class FramePicker:
    """Fills each slot with the frame that a player would show at the slot's time."""

    def __init__(self, video: Video, timeline: Timeline, times: np.ndarray, wanted: Wanted, pairs: bool) -> None:
        self.pairs: dict[int, np.ndarray] = {}
        self._pair_slots = FLOW_SLOTS if pairs else ()
        self._before: av.VideoFrame | None = None
        self.frames: dict[Geometry, dict[int, np.ndarray]] = {geometry: {} for geometry in wanted}
        self.frame_times = np.zeros(SLOTS)
        self._video, self._timeline, self._times, self._wanted = video, timeline, times.tolist(), wanted
        self._scalers = defaultdict[tuple[Geometry, str], VideoReformatter](VideoReformatter)
        self._slot = 0
        self._showing: av.VideoFrame | None = None
        self._showing_since = -math.inf
        self._skipping = False
        self._fed = self._failed = 0
        # In H.264 a frame that no other refers to can be left out, unless a slot shows it or flow needs it.
        is_sparse = video.picture.codec_context.name == "h264" and len(timeline.frames) and not pairs
        latest = (np.searchsorted(timeline.frames, times + 1e-6, "right") - 1).clip(0)
        self._needed = set(timeline.frames[latest].tolist()) if is_sparse else None

    @property
    def decoded_share(self) -> float:
        return 1 - self._failed / self._fed

    def feed(self, packet: av.Packet) -> None:
        if self._slot == SLOTS:
            return
        if self._timeline.key_frames and self._can_skip(self._video.time(packet) or 0.0, packet.is_keyframe):
            return
        self._fed += 1
        if self._needed and self._showing:
            # The two fields of an interlaced frame can be two packets.
            is_spare = self._video.time(packet) not in self._needed and not self._showing.interlaced_frame
            self._video.picture.codec_context.skip_frame = "NONREF" if is_spare else "DEFAULT"
        self._decode(packet)

    def _can_skip(self, time: float, is_key_frame: bool) -> bool:
        """In a long clip, most groups of pictures hold no slot and need no decoding."""
        upcoming = next((t for t in self._times[self._slot :] if t + REORDER_SECONDS > time), math.inf)
        resume_at = self._timeline.key_frame_before(upcoming - REORDER_SECONDS)
        if self._skipping:
            self._skipping = not (is_key_frame and time >= resume_at)
        elif time < resume_at - REORDER_SECONDS:
            self._decode(None)
            self._video.picture.codec_context.flush_buffers()
            self._skipping = True
        return self._skipping

    def finish(self) -> None:
        self._decode(None)
        if self._showing is None:
            raise Unreadable("none of its frames can be decoded")
        # The last frame has no next one, so its motion is the motion into it.
        self._fill_slots_before(math.inf, self._showing, (self._before or self._showing, self._showing))

    def _decode(self, packet: av.Packet | None) -> None:
        try:
            frames = self._video.picture.codec_context.decode(packet)
        except av.FFmpegError:
            self._failed += packet is not None
            return
        time_base = float(self._video.picture.time_base or 0)
        for frame in frames:
            time = -math.inf if frame.pts is None else frame.pts * time_base - self._video.origin
            if time <= self._showing_since:  # missing or repeated: it follows the frame before
                time = 0.0 if self._showing is None else self._showing_since + self._video.frame_seconds
            if self._showing is not None:
                self._fill_slots_before(time, self._showing, (self._showing, frame))
            self._before, self._showing, self._showing_since = self._showing, frame, time

    def _fill_slots_before(self, time: float, frame: av.VideoFrame, pair: tuple[av.VideoFrame, ...]) -> None:
        scaled: dict[Geometry, np.ndarray] = {}
        while self._slot < SLOTS and self._times[self._slot] < time - 1e-6:
            self.frame_times[self._slot] = self._showing_since
            for geometry, slots in self._wanted.items():
                if self._slot in slots:
                    if geometry not in scaled:
                        scaled[geometry] = self._scale(frame, geometry)
                    self.frames[geometry][self._slot] = scaled[geometry]
            if self._slot in self._pair_slots:
                self.pairs[self._slot] = np.stack([self._scale(each, FLOW_GEOMETRY, "gray") for each in pair])
            self._slot += 1

    def _scale(self, frame: av.VideoFrame, geometry: Geometry, colours: str = "rgb24") -> np.ndarray:
        """Upright and undistorted, scaled straight from the decoder's planes."""
        turns = round(frame.rotation / 90) % 4
        aspect = frame.width * float(self._video.picture.sample_aspect_ratio or 1) / frame.height
        if max(aspect, 1 / aspect) > MAX_ASPECT_RATIO:
            raise Unreadable(f"its frames are more than {MAX_ASPECT_RATIO} times as long as they are wide")
        if isinstance(geometry.resize, int):
            height, width = (int(geometry.resize * max(1, ratio) + 1e-6) for ratio in (1 / aspect, aspect))
        else:
            height, width = geometry.resize[::-1] if turns % 2 else geometry.resize
        # Without full chroma, swscale's RGB has half the colour resolution and is 1.5 levels too dark.
        flags = Interpolation[geometry.interpolation.upper()] | Interpolation.FULL_CHR_H_INT
        scaled = self._scalers[geometry, colours].reformat(
            frame, width, height, colours, interpolation=flags, threads=1
        )
        image = np.rot90(scaled.to_ndarray(), turns)
        top, left = (round((size - crop) / 2) for size, crop in zip(image.shape, geometry.crop, strict=False))
        return np.ascontiguousarray(image[top : top + geometry.crop[0], left : left + geometry.crop[1]])
