"""Which of a file's streams a player would show and play."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

# A stream of fewer frames is a still, if another has more. They are counted among a file's first packets.
MOVING_FRAMES, COUNTED_PACKETS = 5, 5000


def pictures(container: InputContainer) -> list[av.VideoStream]:
    """The picture streams that are not cover art, in the file's order."""
    return [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]


def by_preference[AnyStream: Stream](streams: Sequence[AnyStream]) -> list[AnyStream]:
    """Those that can be decoded, the default ones first."""
    return sorted((s for s in streams if s.codec_context), key=lambda s: not s.disposition & Disposition.default)


def first_frame(picture: av.VideoStream, data: av.Packet | None) -> av.VideoFrame | None:
    """The first frame that this packet brings out of the decoder, if any."""
    if data and data.is_discard:  # without its flag, or all that an edit list hides would be decoded first
        data = av.Packet(bytes(data))
    try:
        return next(iter(picture.codec_context.decode(data)), None)
    except av.FFmpegError:
        return None


def moving_picture(container: InputContainer) -> int:
    """The index of the preferred stream that is no still. Headers do not tell, so this uses up the container."""
    indices, frames = [stream.index for stream in by_preference(pictures(container))], Counter[int]()
    with suppress(av.FFmpegError):
        for packet in islice(container.demux(streams=indices), COUNTED_PACKETS):
            frames[packet.stream_index] += bool(packet.size)
            if frames[indices[0]] == MOVING_FRAMES:
                break
    return max(indices, key=lambda index: min(frames[index], MOVING_FRAMES))
