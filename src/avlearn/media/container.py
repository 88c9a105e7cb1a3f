"""Opening a local file, or some of its bytes, with FFmpeg."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter

import av
from av.container import InputContainer

from avlearn.media.local_file import LocalFile

# Containers that hold their own data. Playlists and the like would open other files or hosts.
FIRST_CONTAINERS = "asf,avi,flv,gif,h264,hevc,ivf,m4v,matroska,mov,mpeg,mpegts,mpegvideo,mxf,nut,ogg,rm"
# Version 0.2.0 refused these, which `revision` has to know.
LATER_CONTAINERS = "apng,av1,dhav,dnxhd,dv,h261,h263,jpeg_pipe,mjpeg,mpjpeg,obu,swf,vc1,vvc,wtv,yuv4mpegpipe"


def container_in(file: LocalFile, kind: str | None = None) -> InputContainer:
    options = {
        "protocol_whitelist": "none",
        "format_whitelist": f"{FIRST_CONTAINERS},{LATER_CONTAINERS}",
        "merge_pmt_versions": "1",  # joined transport streams may number their streams differently
    }
    return av.open(file, "r", kind, options)


@contextmanager
def open_container(path: str, part: range | None, kind: str | None = None) -> Iterator[InputContainer]:
    with LocalFile(path, part) as file, container_in(file, kind) as container:
        yield container


def demux(container: InputContainer, indices: list[int]) -> Iterator[av.Packet]:
    """The packets of some streams, until the file ends or breaks off."""
    with suppress(av.FFmpegError, IndexError):  # PyAV's, at the end of a file in which new streams appeared
        yield from filter(attrgetter("size"), container.demux(streams=indices))
