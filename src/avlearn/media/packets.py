"""Opening a video and reading its length and frame times from its packets, since headers can be wrong."""

import math
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from avlearn.media.frame_folder import FrameFolder
from avlearn.media.grid import Source, Unreadable
from avlearn.media.joined_files import JoinedFiles
from avlearn.media.joins import recordings
from avlearn.media.video import INTERLEAVE_SECONDS, Packet, Video
from avlearn.media.video_file import VideoFile, open_file

MAX_HOURS = 24
# A clip whose packets fit in this, counting what each costs beside its data, is read only once.
KEPT_BYTES, PACKET_BYTES = 32 << 20, 1000
USUAL_REACH = 1.0  # seconds, which only a video of few frames a second exceeds


@contextmanager
def open_video(source: Source, track: int = 0) -> Iterator[Video]:
    """Open a local file or a folder of frames, positioned before a key frame that is before `source.start`.

    `track` counts the sound streams, from the default one.
    """
    with _opened(source.path, track) as video:
        if source.start > INTERLEAVE_SECONDS:
            video.seek(source.start - INTERLEAVE_SECONDS)
        yield video


@contextmanager
def _opened(path: str, track: int) -> Iterator[Video]:
    if Path(path).is_dir():
        yield FrameFolder(Path(path))
    elif len(parts := recordings(path)) > 1:
        with open_file(path, track, parts[0]) as first:
            yield JoinedFiles(first.picture, first.sound, first.origin, first, parts)
    else:
        with open_file(path, track) as video:
            yield video


@dataclass
class PacketScan:
    end: float  # of the longer stream, or of the source's span if that is sooner
    key_frames: list[float]  # empty if some packet has no time
    frames: np.ndarray  # when each frame shows; empty unless each has a time of its own
    share: float  # of the length that the header states; below 1 in a file that is cut short
    packets: list[Packet]  # empty if they were too many to keep
    reach: float  # how many seconds from a frame's own time the packets may lie that it and the next one need

    def key_frame_before(self, time: float) -> float:
        index = bisect_right(self.key_frames, time)
        return self.key_frames[index - 1] if index > 1 else -math.inf


def scan(video: Video, source: Source) -> PacketScan:
    """Read packet times without decoding, which costs about a twentieth of a decode."""
    end, untimed, key_frames, shown = 0.0, 0, [], array("d")
    kept, room, span_end = list[Packet](), KEPT_BYTES, source.end or math.inf
    for packet in video.packets(source.end):
        data, is_picture, time, length = packet
        if (room := room - data.size - PACKET_BYTES) > 0:
            kept.append(packet)
        if is_picture:
            shown.append(math.nan if data.pts is None or time is None else time)
        if time is None:
            untimed += is_picture
            continue
        end = max(end, time + (length or is_picture * video.frame_seconds))
        if min(end, span_end) - source.start > MAX_HOURS * 3600:
            raise Unreadable(f"it is longer than the limit of {MAX_HOURS} hours")
        if is_picture and data.is_keyframe:
            key_frames.append(time)
    end = max(end, untimed * video.frame_seconds)
    stated = min(video.stated_seconds, span_end)
    if end <= source.start:
        raise Unreadable(f"it ends before {source.start:g} s" if source.start else "it holds no frames")
    if len(shown) == 1 and isinstance(video, VideoFile) and video.container.format.name == "jpeg_pipe":
        raise Unreadable("it is a single picture, not a video")
    share = (end - source.start) / (stated - source.start) if stated > end + 1 else 1.0
    frames = np.sort(shown)
    frames = frames if (np.diff(frames) > 0).all() else frames[:0]
    reordered = float(np.nan_to_num(np.fmax.accumulate(shown) - shown).max(initial=0))
    reach = max(USUAL_REACH, reordered + video.frame_seconds)
    return PacketScan(
        min(end, span_end), [] if untimed else sorted(key_frames), frames, share, kept if room > 0 else [], reach
    )
