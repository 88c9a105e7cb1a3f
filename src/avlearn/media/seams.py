"""Noticing that a transport or program stream goes on in other streams or codecs than those that are being read.

No header marks a new recording there. FFmpeg looks at the file anew wherever one could begin, which in most is nowhere.
"""

from array import array
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import av
import numpy as np
from av.stream import Stream

from avlearn.media.clock import Clock
from avlearn.media.container import demux, open_container
from avlearn.media.joins import holds_a_file
from avlearn.media.local_file import LocalFile
from avlearn.media.program_maps import program_changes
from avlearn.media.streams import COUNTED_PACKETS, by_preference, pictures
from avlearn.media.video import Packet, Video, unlike_recordings

# A stream that pauses for longer than PAUSE_SECONDS may have been replaced by another.
# Only the MOST_PAUSES pauses that skip the most bytes are examined.
PAUSE_SECONDS, MOST_PAUSES = 1.0, 16
# One join shows in several places close together, and a key frame can lie across them.
CUTS_PER_JOIN = 6
# A packet takes up to this much of the file: its size with a share for headers, and bytes for tables and padding.
OVERHEAD, SLACK_BYTES = 1.1, 4096
# Codecs that count as the same, because one decoder reads both.
FAMILIES = {"mpeg1video": "mpeg2video", "mp1": "mp2", "mp3": "mp2", "eac3": "ac3"}


class _Trail(NamedTuple):
    """Where and when one stream's packets were."""

    positions: np.ndarray
    sizes: np.ndarray
    times: np.ndarray
    offsets: np.ndarray  # of the clock

    @property
    def ends(self) -> np.ndarray:
        return self.positions + OVERHEAD * self.sizes + SLACK_BYTES


class _Found(NamedTuple):
    type: str
    id: int
    codec: str


def watched(
    packets: Iterable[Packet], video: Video, clock: Clock, path: str, kind: str, end: float | None
) -> Iterator[Packet]:
    """Yield the same packets. Then raise if a player would show or play something before `end` that they lack."""
    rows, positions = (array("d"), array("d")), [0, 0]
    for packet in packets:
        data, is_picture, time, _ = packet
        positions[is_picture] = data.pos or positions[is_picture]  # frames that share a header have one between them
        if time is not None and positions[is_picture]:
            rows[is_picture].extend((positions[is_picture], data.size, time, clock.offset(is_picture)))
        yield packet
    sound, picture = (_Trail(*np.reshape(each, (-1, 4)).T) for each in rows)
    if not len(picture.times):
        return
    known = set[_Found]()
    cuts = _cuts([each for each in (sound, picture) if len(each.times)], path, end)
    for number, start in enumerate(cuts[:-1]):
        if end is not None and picture.times[picture.positions < start].max(initial=0) >= end:
            return
        for stop in cuts[number + 1 :][:CUTS_PER_JOIN]:
            found = _playable(path, part := range(start, stop), kind)
            if any(each.type == "video" for each in found):
                break
        for name, stream, trail in (("picture", video.picture, picture), ("sound", video.sound, sound)):
            own = {each for each in found if (each.type == "video") == (name == "picture")}
            # Streams that began beside ours are other programs and tracks, and may outlast it.
            has_new = bool(own - known) and (bool(known) or not stream)
            if not (stream and _lies_in(trail, part)):
                if has_new:
                    raise unlike_recordings(f"{name} streams")
            elif _codec(stream) not in {each.codec for each in own} and (has_new or stream.id in {e.id for e in own}):
                raise unlike_recordings(f"{name} codec")
        known = known or found


def _lies_in(trail: _Trail, part: range) -> bool:
    return bool(((trail.positions >= part.start) & (trail.positions < part.stop)).any())


def _cuts(trails: list[_Trail], path: str, end: float | None) -> list[int]:
    """The ends of the bytes that were read, and between them wherever a recording could begin. Empty if nowhere."""
    start = min(trail.positions[0] for trail in trails)
    stop, reached = max(trail.ends.max() for trail in trails), max(trail.times.max() for trail in trails)
    # Other programs and padding leave gaps between our packets, so a gap of that size at the end is no sign of a join.
    usual_gap = min((trail.positions[1:] - trail.ends[:-1]).max(initial=0) for trail in trails)
    cuts = set[float]()
    with LocalFile(path) as file:
        if (end is None or reached < end) and stop + usual_gap < file.size:
            cuts.add(last := max(trail.positions[-1] for trail in trails) + 1)
            if holds_a_file(file, int(last)):
                raise unlike_recordings("container")
            stop = file.size
        cuts.update(program_changes(file, range(int(start), int(stop))))
    for trail in trails:
        following, has_broken = np.append(trail.positions[1:], stop), np.append(np.diff(trail.offsets) != 0, False)
        skipped = (following - trail.ends) * (has_broken | (np.diff(trail.times, append=reached) > PAUSE_SECONDS))
        gaps = np.flatnonzero(skipped > 0)
        gaps = gaps[np.argsort(skipped[gaps])[-MOST_PAUSES:]]
        cuts.update(following[has_broken], following[gaps], trail.positions[gaps] + 1)
    inner = sorted(cut for cut in cuts if start < cut < stop)
    return [int(cut) for cut in (start, *inner, stop)] if inner else []


def _codec(stream: Stream) -> str:
    name = stream.codec_context.codec.canonical_name if stream.codec_context else ""
    return FAMILIES.get(name, name)


def _playable(path: str, part: range, kind: str) -> set[_Found]:
    """The streams that decode there. In damaged bytes FFmpeg also finds some that do not."""
    found = set()
    with suppress(av.FFmpegError), open_container(path, part, kind) as container:
        streams: list[Stream] = [*by_preference(pictures(container)), *by_preference(container.streams.audio)]
        untried = {stream.index for stream in streams}
        for data in islice(demux(container, sorted(untried)), COUNTED_PACKETS):
            if not untried:
                break
            with suppress(av.FFmpegError):
                if data.stream_index in untried and data.decode():
                    untried.remove(data.stream_index)
                    stream = container.streams[data.stream_index]
                    found.add(_Found(stream.type, stream.id, _codec(stream)))
    return found
