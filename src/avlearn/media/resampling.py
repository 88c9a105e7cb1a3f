"""Sound at any rate to 16 kHz, by torchaudio's Kaiser filter.

Importing torch would cost each decoding worker seconds, and FFmpeg takes ten times as long over this filter.
"""

import math
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from avlearn.media.grid import SAMPLE_RATE

ZERO_CROSSINGS, ROLLOFF, BETA = 64, 0.9475937, 14.769656459379492
BLOCK = 160  # at least this many samples come of each row of the product


@lru_cache(16)
def _filters(rate: int) -> tuple[np.ndarray, int, int]:
    """The [taps, outputs] of a block, the samples from one block to the next, and those read on either side."""
    # The matrix grows with the ratio's terms: gigabytes for 44,101 Hz. Usual rates stay exact.
    ratio = Fraction(rate, SAMPLE_RATE).limit_denominator(1000)
    step, outputs = (term * math.ceil(BLOCK / ratio.denominator) for term in ratio.as_integer_ratio())
    cutoff = ROLLOFF * min(1, outputs / step)
    reach = math.ceil(ZERO_CROSSINGS / cutoff)
    distance = cutoff * (np.arange(-reach, step + reach)[:, None] - np.arange(outputs) * step / outputs)
    distance = distance.clip(-ZERO_CROSSINGS, ZERO_CROSSINGS)
    window = np.i0(BETA * np.sqrt(1 - (distance / ZERO_CROSSINGS) ** 2)) / np.i0(BETA)
    taps = cutoff * np.sinc(distance) * window
    return np.where(np.abs(taps) < 1e-12, 0, taps).astype(np.float32), step, reach  # denormal products are slow


def resample(sound: np.ndarray, rate: int) -> np.ndarray:
    if rate == SAMPLE_RATE:
        return sound
    taps, step, reach = _filters(rate)
    blocks = sliding_window_view(np.pad(sound, (reach, reach + step)), len(taps))[::step]
    samples: np.ndarray = (np.ascontiguousarray(blocks) @ taps).ravel()
    return samples[: math.ceil(len(sound) * taps.shape[1] / step)]
