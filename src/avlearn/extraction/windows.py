"""Cutting a long video into windows."""

from itertools import pairwise

from avlearn.media.grid import Source

USUAL_SECONDS = 10.0  # where no training clips say otherwise


def equal_windows(video: Source, seconds: float, length: float) -> list[Source]:
    """As near to `length` seconds each as divides the video evenly."""
    if (count := round(seconds / length)) <= 1:
        return [video]
    bounds = (video.start + k * seconds / count for k in range(count + 1))
    return [Source(video.path, start, end) for start, end in pairwise(bounds)]
