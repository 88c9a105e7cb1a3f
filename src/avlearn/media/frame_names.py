"""Telling the frames of a clip that is kept as a folder of numbered pictures. Imports no decoder."""

import re
from collections.abc import Iterable

NUMBERED_PICTURE = re.compile(r"(?is)(?!\.)(.*?)(\d+)\.(jpe?g|png|bmp|webp|tiff?)")


def numbered_frames(names: Iterable[str]) -> list[str]:
    """Those of a folder's files that are its frames, in the order of their numbers."""
    matches = filter(None, map(NUMBERED_PICTURE.fullmatch, names))
    return [match[0] for match in sorted(matches, key=lambda match: (int(match[2]), match[0]))]
