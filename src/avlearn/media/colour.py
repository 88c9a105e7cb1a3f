"""The colours that swscale does not give as a player would: HDR, wide gamuts and the rarer matrices.

Tags are numbered as in ITU-T H.273, and the HDR formulas are those of ITU-R BT.2100.
"""

from functools import cache
from typing import NamedTuple, Self

import av
import cv2
import numpy as np

from avlearn.media.grid import Unsupported

# Matrices
IDENTITY, UNTAGGED, BT601, YCGCO, BT2020, BT2020_CONSTANT, DERIVED, DERIVED_CONSTANT, ICTCP = (
    0,
    2,
    6,
    8,
    9,
    10,
    12,
    13,
    14,
)
RED_AND_BLUE_WEIGHTS = {
    1: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    BT2020: (0.2627, 0.0593),
    BT2020_CONSTANT: (0.2627, 0.0593),
}
SWSCALE_MATRICES = {IDENTITY, UNTAGGED, *RED_AND_BLUE_WEIGHTS} - {BT2020_CONSTANT}
REFUSED_MATRICES = {11: "SMPTE ST 2085", 15: "IPT-C2", 16: "YCgCo-Re", 17: "YCgCo-Ro"}

# Transfer curves
PQ, HLG = 16, 18
DISPLAY_GAMMA = 2.4
WHITE_NITS, HLG_PEAK_NITS = 203, 1000
KNEE = 0.5  # of white: darker light is kept as it is

# Primaries, as the x and y of red, green, blue and white
BT709_GAMUT, BT2020_GAMUT, D65 = 1, 9, (0.3127, 0.3290)
GAMUTS = {
    BT709_GAMUT: ((0.640, 0.330), (0.300, 0.600), (0.150, 0.060), D65),
    5: ((0.640, 0.330), (0.290, 0.600), (0.150, 0.060), D65),
    6: ((0.630, 0.340), (0.310, 0.595), (0.155, 0.070), D65),
    7: ((0.630, 0.340), (0.310, 0.595), (0.155, 0.070), D65),
    BT2020_GAMUT: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046), D65),
    11: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060), D65),  # a cinema's white is shown as the screen's
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060), D65),
}
WIDE_GAMUTS = (BT2020_GAMUT, 11, 12)

RGB_TO_LMS = np.array([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
LMS_TO_ICTCP = {
    PQ: np.array([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096,
    HLG: np.array([[2048, 2048, 0], [3625, -7465, 3840], [9500, -9212, -288]]) / 4096,
}
YCGCO_TO_RGB = np.array([[1.0, -1, 1], [1, 1, 0], [1, -1, -1]])


class Colours(NamedTuple):
    matrix: int
    transfer: int
    gamut: int

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self | None:
        """How to convert this frame's colours, or None for an ordinary frame, which swscale converts by itself."""
        matrix, transfer, gamut = frame.colorspace, frame.color_trc, frame.color_primaries
        is_hdr = transfer in (PQ, HLG)
        if matrix in SWSCALE_MATRICES and not is_hdr and gamut not in WIDE_GAMUTS:
            return None
        if is_hdr and gamut not in GAMUTS:
            gamut = BT2020_GAMUT
        is_defined = (
            matrix in (*RED_AND_BLUE_WEIGHTS, YCGCO)
            or (matrix in (DERIVED, DERIVED_CONSTANT) and gamut in GAMUTS)
            or (matrix == ICTCP and is_hdr)
        )
        if frame.format.is_rgb or frame.format.has_palette:
            matrix = BT601  # by which `Scaler` makes planes of RGB
        elif name := REFUSED_MATRICES.get(matrix):
            raise Unsupported(f"its colour matrix is {name} ({matrix}), which is not converted; export it as BT.709")
        elif not is_defined:  # a tag that means nothing here counts as none
            matrix = BT2020 if gamut == BT2020_GAMUT else BT601
        return cls(matrix, transfer, gamut)

    def to_rgb(self, planes: np.ndarray) -> np.ndarray:
        """Limited-range uint16 [H, W, 3] to the uint8 RGB that an ordinary screen is sent."""
        signal = (planes - np.array([16, 128, 128], np.float32) * 256) / (np.array([219, 224, 224], np.float32) * 256)
        light = self._light(signal)
        if self.transfer == HLG:  # it records the scene's light, which a screen shows with more contrast
            light *= HLG_PEAK_NITS / WHITE_NITS * _mix(light, _to_xyz(self.gamut)[1:2]).clip(0)[..., None] ** 0.2
        if self.gamut in WIDE_GAMUTS:
            light = _mix(light, np.linalg.solve(_to_xyz(BT709_GAMUT), _to_xyz(self.gamut)))
        if self.transfer in (PQ, HLG):
            light = _rolled_off(light)
        return np.rint(255 * light.clip(0, 1) ** (1 / DISPLAY_GAMMA)).astype(np.uint8)

    def _light(self, signal: np.ndarray) -> np.ndarray:
        """Linear RGB in the frame's own gamut."""
        if self.matrix == ICTCP:
            cones = self._linear(_mix(signal, np.linalg.inv(LMS_TO_ICTCP[self.transfer])))
            return _mix(cones, np.linalg.inv(RGB_TO_LMS))
        if self.matrix == YCGCO:
            return self._linear(_mix(signal, YCGCO_TO_RGB))
        red, blue = RED_AND_BLUE_WEIGHTS.get(self.matrix) or _to_xyz(self.gamut)[1, ::2].tolist()
        if self.matrix in (BT2020_CONSTANT, DERIVED_CONSTANT):
            return self._linear(self._from_constant_luminance(signal, red, blue))
        luma = np.array([red, 1 - red - blue, blue])
        to_signal = [luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)]
        return self._linear(_mix(signal, np.linalg.inv(to_signal)))

    def _linear(self, signal: np.ndarray) -> np.ndarray:
        signal = signal.clip(0, 1)
        if self.transfer == PQ:
            power = signal ** (32 / 2523)
            share = ((power - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * power)) ** (8192 / 1305)
            return share * (10_000 / WHITE_NITS)
        if self.transfer == HLG:
            return np.where(
                signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
            )
        return signal**DISPLAY_GAMMA

    def _from_constant_luminance(self, signal: np.ndarray, red: float, blue: float) -> np.ndarray:
        """Here luma is mixed from linear light, so green is found there too."""
        codes = np.linspace(0, 1, 1024)
        if self.transfer in (PQ, HLG):
            curve = self._linear(codes)
        else:  # the camera's curve, and not the screen's
            curve = np.where(codes < 0.081, codes / 4.5, ((codes + 0.099) / 1.099) ** (1 / 0.45))
        curve /= curve[-1]

        def primary(difference: np.ndarray, weight: float) -> np.ndarray:
            below, above = np.interp(1 - weight, curve, codes), 1 - np.interp(weight, curve, codes)
            return signal[..., 0] + 2 * difference * np.where(difference < 0, below, above)

        reds, blues = primary(signal[..., 2], red), primary(signal[..., 1], blue)
        all_light, red_light, blue_light = (np.interp(each, codes, curve) for each in (signal[..., 0], reds, blues))
        greens = np.interp((all_light - red * red_light - blue * blue_light) / (1 - red - blue), curve, codes)
        return np.dstack([reds, greens, blues]).astype(np.float32)


def _mix(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return cv2.transform(pixels, matrix)


@cache
def _to_xyz(gamut: int) -> np.ndarray:
    *primaries, white = ([x / y, 1, (1 - x - y) / y] for x, y in GAMUTS[gamut])
    return np.transpose(primaries) * np.linalg.solve(np.transpose(primaries), white)


def _rolled_off(light: np.ndarray) -> np.ndarray:
    """Above the knee, light nears white without reaching it. A pixel's channels are dimmed alike, to keep its hue."""
    brightest = np.maximum(np.maximum(light[..., 0], light[..., 1]), light[..., 2]).clip(KNEE)
    excess = (brightest - KNEE) / (1 - KNEE)
    return light * ((KNEE + (1 - KNEE) * excess / (1 + excess)) / brightest)[..., None]
