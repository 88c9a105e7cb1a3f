"""Opening a clip for decoding, and going on from one span of a long video to the next."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from typing import NamedTuple

from avlearn.media.grid import Source, grid_seconds
from avlearn.media.local_file import identity
from avlearn.media.packets import PacketScan, open_video, scan
from avlearn.media.picture import Pause
from avlearn.media.video import INTERLEAVE_SECONDS, Packet, Video
from avlearn.media.video_file import VideoFile


class OpenClip(NamedTuple):
    video: Video
    scanned: PacketScan
    seconds: float
    packets: Iterable[Packet]


def _clip_of(source: Source, video: Video, scanned: PacketScan) -> OpenClip:
    """Unless the scan kept its packets, nothing of `video` may have been read."""
    # Decoding one stream at a time is quicker, as its decoder stays in the processor's cache.
    packets = sorted(scanned.packets, key=attrgetter("is_picture")) or video.packets(source.end)
    return OpenClip(video, scanned, grid_seconds(scanned.end - source.start), packets)


@contextmanager
def read_clip(source: Source) -> Iterator[OpenClip]:
    with ExitStack() as files:
        video = files.enter_context(open_video(source))
        scanned = scan(video, source)
        if not scanned.packets:
            files.close()
            video = files.enter_context(open_video(source))
        yield _clip_of(source, video, scanned)


def _is_steady(video: Video) -> bool:
    """Whether a time names the same packet whenever the file is read."""
    return isinstance(video, VideoFile) and video.clock.mended_at is None


class Bookmark:
    """Where decoding stopped in a video, so that a later span need not start at a key frame. It is for one thread.

    While spans go on from each other, an MP4 also stays open, because opening one reads its whole index.
    """

    def __init__(self) -> None:
        self.pause: Pause | None = None  # whoever decodes a clip takes this, and leaves its own
        self._file: tuple[object, ...] = ()  # that the pause is in
        self._open = ExitStack()
        self._video: Video | None = None

    def close(self) -> None:
        self._video = None
        self._open.close()  # which raises if the disk has failed

    @contextmanager
    def read_clip(self, source: Source) -> Iterator[OpenClip]:
        pause, before, file = self.pause, self._file, (source.path, identity(source.path)) if source.end else ()
        self.pause, self._file = None, ()
        try:
            if pause and file == before and (clip := self._continued(source, pause)):
                self.pause = pause
            else:
                self.close()
                clip = self._open.enter_context(read_clip(source))
            yield clip
            self._file = file if _is_steady(clip.video) else ()
        finally:
            self.pause = self.pause if self._file else None
            if not (self.pause and isinstance(self._video, VideoFile) and self._video.can_be_read_again):
                self.close()

    def _continued(self, source: Source, pause: Pause) -> OpenClip | None:
        if not pause.frames[0].time <= source.start <= pause.useful_until:
            return None
        scanned = scan(video := self._reader(source), source)
        # If the scan began at a later key frame, decoding from there is less work.
        if not _is_steady(video) or pause.last_packet not in scanned.frames:
            return None
        return _clip_of(source, video if scanned.packets else self._reader(source), scanned)

    def _reader(self, source: Source) -> Video:
        """It is never the video that the paused decoder came from, as a seek would flush that decoder."""
        if isinstance(self._video, VideoFile) and self._video.can_be_read_again and source.start > INTERLEAVE_SECONDS:
            self._video = self._video.read_again_from(source.start - INTERLEAVE_SECONDS)
        else:
            self.close()
            self._video = self._open.enter_context(open_video(source))
        return self._video
