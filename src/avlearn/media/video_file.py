"""Opening a video file, and reading its packets on a steady clock."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice, tee
from typing import NamedTuple, Self

import av
from av.container import InputContainer

from avlearn.media.clock import MOST_REORDERED, Clock
from avlearn.media.container import container_in, demux, open_container
from avlearn.media.grid import Unreadable
from avlearn.media.local_file import LocalFile, identity
from avlearn.media.seams import watched
from avlearn.media.streams import by_preference, moving_picture, pictures
from avlearn.media.video import FAR_SECONDS, INTERLEAVE_SECONDS, MAX_PIXELS, Packet, Video

# Transport and program streams have no index, and their timestamps are whatever the recorder's clock said.
BROADCAST_CONTAINERS = ("mpegts", "mpeg")
LOOK_AHEAD_PACKETS = 1000


class Landmark(NamedTuple):
    """A key frame from which a stream without an index can be read."""

    time: float
    position: int
    offset: float  # of the clock


@dataclass
class _Learnt:
    """What earlier reads of a file have found, so that each of its spans need not read everything before it."""

    landmarks: list[Landmark] = field(default_factory=list)
    breaks: bool | None = None


@lru_cache(16)
def _learnt_of(*key: object) -> _Learnt:
    return _Learnt()


@dataclass
class VideoFile(Video):
    container: InputContainer
    path: str
    track: int  # of sound, in order of preference
    part: range | None  # its bytes, if it is one of several files that were joined
    file: LocalFile

    def __post_init__(self) -> None:
        self.is_broadcast = self.container.format.name in BROADCAST_CONTAINERS
        self.clock = Clock(can_jump=self.is_broadcast)

    @property
    def sound_tracks(self) -> int:
        return len(by_preference(self.container.streams.audio))

    @property
    def stated_seconds(self) -> float:
        if self.clock.mended_at is not None:
            return 0.0
        return (self.container.duration or 0) / av.time_base - max(self.origin, 0)

    @property
    def joined_pixel_shape(self) -> float | None:
        if not self.is_broadcast or self.clock.mended_at is None:
            return None
        return float(self.picture.codec_context.sample_aspect_ratio or 1)

    def seek(self, seconds: float) -> None:
        if self.is_broadcast:
            self._go_to(self._landmark_before(seconds))
            return
        has_length = self.container.duration and self.container.format.name != "mpegvideo"  # whose length is a guess
        if has_length and not self.repeats_or_skips_times():
            self.container.seek(int((self.origin + seconds) * av.time_base))

    @property
    def can_be_read_again(self) -> bool:
        """Only for AAC do we know all that a new decoder needs. A flushed one would make other noise than a new one."""
        is_mp4 = "mp4" in self.container.format.name and bool(self.container.duration)
        is_aac = not self.sound_decoder or self.sound_decoder.name == "aac"
        return is_mp4 and is_aac and self.clock.mended_at is None and not self.file.has_failed

    def read_again_from(self, seconds: float) -> Self:
        """As if it had just been opened, and had sought this time."""
        (again := replace(self)).seek(seconds)
        if self.sound:
            stated = self.sound.codec_context
            again.sound_decoder = new = av.CodecContext.create("aac", "r")
            new.extradata, new.sample_rate, new.layout = stated.extradata, stated.sample_rate, stated.layout
        return again

    def _go_to(self, landmark: Landmark | None) -> None:
        if landmark:
            self.container.seek(landmark.position, unsupported_byte_offset=True)
            self.clock = Clock(can_jump=True, offset=landmark.offset, time=landmark.time)

    @cached_property
    def _learnt(self) -> _Learnt:
        return _learnt_of(self.path, self.track, self.part, identity(self.path))

    def repeats_or_skips_times(self) -> bool:
        """Whether a seek by timestamp can go astray. A container with an index seeks within its first recording."""
        if not self.is_broadcast and self.container.format.name != "ogg":
            return False
        if self._learnt.breaks is None:
            with open_file(self.path, self.track, self.part) as scout:
                self._learnt.breaks = any(scout.clock.mended_at is not None for _ in scout.packets(None))
        return self._learnt.breaks

    def _landmark_before(self, seconds: float) -> Landmark | None:
        """Only reading up to a time shows where it is, since the clock may have jumped anywhere before."""
        known = self._learnt.landmarks
        if not known or known[-1].time < seconds:
            with open_file(self.path, self.track, self.part) as scout:
                self._learnt.landmarks = known = known + scout._landmarks(known[-1] if known else None, seconds)
        return max((landmark for landmark in known if landmark.time <= seconds), default=None)

    def _landmarks(self, start: Landmark | None, end: float) -> list[Landmark]:
        self._go_to(start)
        found, breaks, latest = list[Landmark](), set[float | None](), start.time if start else 0.0
        for data, is_picture, time, _ in self.packets(end + INTERLEAVE_SECONDS):
            breaks.add(self.clock.mended_at)
            if is_picture and data.is_keyframe and data.pos and time and latest + 1 <= time <= end + INTERLEAVE_SECONDS:
                found.append(Landmark(latest := time, data.pos, self.clock.offset(is_picture)))
        # Near a break the two streams can be on different clocks.
        return [each for each in found if all(at is None or abs(each.time - at) > INTERLEAVE_SECONDS for at in breaks)]

    def packets(self, end: float | None) -> Iterator[Packet]:
        packets = self._packets_until(end)
        if self.is_broadcast:
            return watched(packets, self, self.clock, self.path, self.container.format.name, end)
        return packets

    def _packets_until(self, end: float | None) -> Iterator[Packet]:
        unfinished = {stream.index for stream in (self.picture, self.sound) if stream}
        margin = max(INTERLEAVE_SECONDS, MOST_REORDERED * self.frame_seconds)  # a frame may need a later one
        for packet in self._steady_packets(sorted(unfinished)):
            if end is not None and (packet.time or 0) > end + margin:
                unfinished.discard(packet.data.stream_index)
                # The other stream may have ended, and reading on would make each span cost the whole file.
                if not unfinished or (packet.time or 0) > end + FAR_SECONDS:
                    return
            else:
                yield packet

    def _steady_packets(self, indices: list[int]) -> Iterator[Packet]:
        """Timestamps are mended in the packets themselves, so that the decoded frames have them too."""
        # A packet makes a new object each time that it is asked for its own time base.
        bases = {index: self.container.streams[index].time_base for index in indices}
        time_bases = {index: (base.num, base.den) if base else (0, 1) for index, base in bases.items()}
        picture, origin, clock, frame_seconds = self.picture.index, self.origin, self.clock, self.frame_seconds
        demuxed = demux(self.container, indices)
        demuxed = tee(demuxed, 1)[0] if self.is_broadcast else demuxed
        positions, awaits_sound = dict.fromkeys(indices, 0), self.is_broadcast
        for data in demuxed:
            index, pts, dts = data.stream_index, data.pts, data.dts
            if self.is_broadcast and (position := data.pos):
                # When a stream moves to another PID, the last packet on the old one comes out much later.
                if position < positions[index]:
                    clock.mended_at = clock.mended_at or 0.0
                    continue
                positions[index] = position
            is_picture, stamp = index == picture, dts if pts is None else pts
            numerator, denominator = time_bases[index]
            length = (data.duration or 0) * numerator / denominator
            if stamp is None or not numerator:
                yield Packet(data, is_picture, None, length)
                continue
            time = stamp * numerator / denominator - origin
            if dts is None or data.is_discard:  # an edit list steps back for frames that it does not show
                offset = clock.offset(is_picture)
            else:
                decoded, lasts = dts * numerator / denominator - origin, length or is_picture * frame_seconds
                if self.is_broadcast and clock.is_stray(decoded, time, lasts, self._ahead(demuxed)):
                    data.pts = pts = stamp = dts + (data.duration or 0)
                    time = decoded + length
                if awaits_sound and not is_picture:
                    awaits_sound = False
                    clock.begin_sound(time, self._ahead(demuxed))
                offset = clock.advance(is_picture, decoded, time, lasts, data.is_keyframe)
            if offset:
                ticks = round(offset * denominator / numerator)
                data.pts, data.dts = (None if each is None else each + ticks for each in (pts, dts))
                time = (stamp + ticks) * numerator / denominator - origin
            yield Packet(data, is_picture, time, length)

    def _ahead(self, demuxed: Iterator[av.Packet]) -> Iterator[tuple[bool, float]]:
        """A copy of a `tee` reads on without using up the original."""
        for data in islice(copy(demuxed), LOOK_AHEAD_PACKETS):
            if data.dts is not None and data.time_base:
                yield data.stream_index == self.picture.index, float(data.dts * data.time_base) - self.origin


def _picture(container: InputContainer, path: str, part: range | None) -> av.VideoStream:
    choices = {stream.index: stream for stream in by_preference(pictures(container))}
    if not choices:
        raise Unreadable("its picture is in an unknown format" if pictures(container) else "it has no picture")
    if len(choices) == 1:
        return choices.popitem()[1]
    with open_container(path, part) as spare:
        return choices[moving_picture(spare)]


@contextmanager
def open_file(path: str, track: int, part: range | None = None) -> Iterator[VideoFile]:
    with LocalFile(path, part) as file, container_in(file) as container:
        picture, sounds = _picture(container, path, part), by_preference(container.streams.audio)
        codec = picture.codec_context
        if codec.width * codec.height > MAX_PIXELS:
            raise Unreadable(f"its {codec.width}×{codec.height} frames are over the limit of 8192×8192")
        codec.options = {"max_pixels": str(MAX_PIXELS)}  # frames can grow midway
        codec.thread_count = 1  # clips are decoded in parallel instead
        origin = (container.start_time or 0) / av.time_base
        sound = sounds[track] if track < len(sounds) else None
        yield VideoFile(picture, sound, origin, container, path, track, part, file)
