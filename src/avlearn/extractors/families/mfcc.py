"""13 MFCCs with their first and second deltas, from 25 ms windows every 10 ms. There is no network."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from avlearn.extractors.families.base import Extractor
from avlearn.media.grid import MFCC_RATE, SAMPLE_RATE, DecodedClip

HOP, WINDOW = SAMPLE_RATE // MFCC_RATE, 400


def mfcc(sound: np.ndarray) -> np.ndarray:
    """[samples] at 16 kHz to [frames, 39]."""
    import librosa

    framing: dict[str, Any] = {
        "n_fft": 512,
        "hop_length": HOP,
        "win_length": WINDOW,
        "window": "hamming",
        "pad_mode": "reflect",
    }
    power: np.ndarray = librosa.feature.melspectrogram(y=sound, sr=SAMPLE_RATE, n_mels=40, **framing)
    # A floor relative to the peak would make a frame depend on where a long video is cut.
    decibels = np.asarray(librosa.power_to_db(power[:, : len(sound) // HOP], top_db=None))
    static = librosa.feature.mfcc(S=decibels, n_mfcc=13)
    return np.concatenate([static, *(librosa.feature.delta(static, order=order) for order in (1, 2))]).T


class Mfcc(Extractor):
    stream = "audio"

    def build(self, state: dict[str, Tensor]) -> nn.Module:
        return nn.Identity()

    def rows(self, clip: DecodedClip) -> Tensor:
        return torch.from_numpy(mfcc(clip.sound[: clip.sound_samples]))

    def snippets(self, outputs: Tensor, clip: DecodedClip) -> Tensor:
        return outputs
