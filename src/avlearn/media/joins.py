"""Finding where each recording begins in files that were joined with `cat`, which FFmpeg does not tell."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from avlearn.media.local_file import LocalFile, identity

HEAD_BYTES, SEARCH_BYTES = 64, 1 << 20


def _box_size(head: bytes) -> int:
    if not re.match(rb"(?s)....[\w ]{4}", head) or head[4:8] == b"ftyp":
        return 0
    size = int.from_bytes(head[:4])
    return int.from_bytes(head[8:16]) if size == 1 else size


def _riff_size(head: bytes) -> int:
    return 8 + int.from_bytes(head[4:8], "little") if head.startswith(b"RIFF") else 0


def _asf_size(head: bytes) -> int:
    return int.from_bytes(head[16:24], "little")


def _ebml_size(head: bytes) -> int:
    if len(head) < 12 or head[:4] not in (b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"):  # the header and the segment
        return 0
    width = 9 - head[4].bit_length()
    return 4 + width + int.from_bytes(head[4 : 4 + width]) % (1 << 7 * width)


class _Format(NamedTuple):
    mark: bytes  # what to search for, which is `mark_at` bytes into a file
    start: bytes = b""  # a pattern of a file's first bytes, where the mark could occur by chance
    block_size: Callable[[bytes], int] = lambda _: 0  # of a top-level block, from its first bytes; 0 if it is none
    mark_at: int = 0

    def starts(self, head: bytes) -> bool:
        return head.startswith(self.mark, self.mark_at) and bool(re.match(self.start, head, re.DOTALL))


OGG = _Format(b"OggS\0\2" + bytes(8))
FORMATS = (
    _Format(b"ftyp", rb"\0\0\0.ftyp[\w ]{4}", _box_size, mark_at=4),
    _Format(b"\x1a\x45\xdf\xa3", rb".*\x42\x82.{1,8}(matroska|webm)", _ebml_size),
    _Format(b"AVI LIST", rb"RIFF", _riff_size, mark_at=8),
    _Format(bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c"), block_size=_asf_size),
    _Format(b"FLV\1", rb"FLV\x01.\0\0\0\x09\0\0\0\0"),
    _Format(b"nut/multimedia container\0"),
    _Format(b"DKIF\0\0\x20\0"),
    _Format(b"GIF89a"),
    OGG,
)
# Transport and program streams repeat their first bytes throughout, so these count only where a file says that it ends.
BROADCAST_START = rb"(?s)(....)?\x47\x40[\0\x11]|\0\0\x01\xba"


def recordings(path: str) -> list[range]:
    """The range of bytes of each recording in a file. Most files are a single recording."""
    return _recordings(path, identity(path))


@lru_cache(16)
def _recordings(path: str, _identity: object) -> list[range]:
    with LocalFile(path) as file:
        starts = [0]
        while starts[-1] < file.size:
            starts.append(_end(file, starts[-1]))
    return [range(*bounds) for bounds in pairwise(starts)]


def holds_a_file(file: LocalFile, start: int) -> bool:
    """Whether a recording that has a header begins anywhere after `start`."""
    return any(_search(file, each, start) < file.size for each in FORMATS)


def _format(head: bytes) -> _Format | None:
    return next((each for each in FORMATS if each.starts(head)), None)


def _end(file: LocalFile, start: int) -> int:
    """Where the recording that begins at `start` ends.

    The sizes that its blocks state lead there in a few reads. The file is searched only if they are missing or wrong.
    """
    if not (own := _format(head := file.read_at(start, HEAD_BYTES))):
        return file.size
    last, position, size = start, start, own.block_size(head) or int.from_bytes(head[: own.mark_at])
    while 0 < size <= file.size - position:
        last, position = position, position + size
        if position == file.size or _format(head := file.read_at(position, HEAD_BYTES)):
            return position
        size = own.block_size(head)
    if re.match(BROADCAST_START, head) and position > start:
        return position
    while own is OGG and OGG.starts(page := file.read_at(position, 27 + 255)) and len(page) > 26:
        # Each stream has a first page of its own. A page's header lists the sizes of what follows it.
        last, position = position, position + 27 + page[26] + sum(page[27 : 27 + page[26]])
    return _search(file, own, last + 1)


def _search(file: LocalFile, own: _Format, start: int) -> int:
    for position in range(start, file.size, SEARCH_BYTES):
        data, found = file.read_at(position, SEARCH_BYTES + HEAD_BYTES), own.mark_at - 1
        while (found := data.find(own.mark, found + 1)) >= 0:
            if own.starts(data[found - own.mark_at :][:HEAD_BYTES]):
                return position + found - own.mark_at
    return file.size
