"""Channels to mono: their mean, unless that would cancel what a listener hears."""

import numpy as np

SILENCE = 1e-4  # −80 dB: about three steps of 16-bit sound
# The power of the channels' sum over the sum of their powers is 1 for unrelated channels and 0 for opposite ones.
CANCELLED = 0.25
FAINT = 0.01  # of the loudest second's power: the hiss in a pause says nothing about the wiring
BLOCKS_A_SECOND = 20


def downmix(channels: np.ndarray, rate: int) -> tuple[np.ndarray, bool]:
    """[channels, samples] as mono, and whether their plain mean cancels them for a second or more."""
    mean = channels.mean(axis=0)
    if not np.isfinite(mean).all():
        channels, mean = np.where(np.isfinite(mean), channels, 0), np.where(np.isfinite(mean), mean, 0)
    if len(channels) == 1:
        return mean, False
    second = min(rate, len(mean))
    apart, together = _powers(channels, second).sum(axis=0), _powers(mean, second) * len(channels) ** 2
    is_cancelled = (together < CANCELLED * apart) & (apart > max(FAINT * apart.max(), SILENCE**2))
    if not is_cancelled.any():
        return mean, False
    opposed = channels[:, np.flatnonzero(is_cancelled.repeat(second))]
    products = opposed @ opposed.T
    signs = np.where(products[products.diagonal().argmax()] < 0, -1, 1).astype(np.float32)
    # Channels that oppose the loudest are inverted, but only while that helps, as the fault may come and go.
    inverted, starts = signs @ channels / len(channels), np.arange(0, len(mean), max(1, rate // BLOCKS_A_SECOND))
    helps = np.add.reduceat(inverted**2 - mean**2, starts) > 0
    return np.where(helps.repeat(np.diff(starts, append=len(mean))), inverted, mean), True


def _powers(sound: np.ndarray, length: int) -> np.ndarray:
    """The mean square of each whole stretch of that many samples."""
    stretches = sound[..., : sound.shape[-1] // length * length].reshape(*sound.shape[:-1], -1, length)
    return np.vecdot(stretches, stretches) / length
