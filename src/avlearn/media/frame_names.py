"""Telling the frames of a clip that is kept as a folder of numbered pictures. Imports no decoder."""

import re
from collections import defaultdict
from collections.abc import Iterable

NUMBERED_PICTURE = re.compile(r"(?is)(?!\.)(.*?)(\d+)(\D*)\.(jpe?g|png|bmp|webp|tiff?)")
# What is computed from frames and stored among them, as in flow_x_00001.jpg.
DERIVED = re.compile(r"(?i)(?:^|[\W_])(?:flow|depth|masks?|thumb(?:nail)?s?)(?:$|[\W_])|^[xyuv]_$")
PHOTOGRAPH = re.compile(r"IMG[_-]|DSC|PXL_|DJI_|GOPR|(?i:photo|screen ?shot|poster|cover|preview)")
SHORTEST_BURST = 8


def numbered_frames(names: Iterable[str]) -> list[str]:
    """Those of a folder's files that are its frames, in the order of their numbers.

    Frames differ in their last number alone. A folder with several such series has none, as it is not one clip.
    """
    series: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for match in filter(None, map(NUMBERED_PICTURE.fullmatch, sorted(names))):
        # Of 1.jpg and 1.png, the second is commonly a mask.
        series[match[1].lower(), match[3].lower()].setdefault(int(match[2]), match[0])
    own = [frames for around, frames in series.items() if not any(map(DERIVED.search, around))]
    if len(own) > 1:
        own = [frames for frames in own if len(frames) > 1]  # a stray picture is no series
    return [name for _, name in sorted(own[0].items())] if len(own) == 1 else []


def are_photographs(frames: list[str]) -> bool:
    """Whether a series is named as stills are, and is not the unbroken run of a burst or a time-lapse."""
    first, last = (NUMBERED_PICTURE.fullmatch(name) for name in (frames[0], frames[-1]))
    if not (first and last):
        return False
    if len(frames) == 1:
        return int(first[2]) > 1 or len(first[2]) < 3 or bool(PHOTOGRAPH.match(first[1]))
    is_burst = int(last[2]) - int(first[2]) + 1 == len(frames) >= SHORTEST_BURST
    return bool(PHOTOGRAPH.match(first[1])) and not is_burst
