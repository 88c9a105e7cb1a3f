"""Collecting 16 kHz mono sound by timestamp, so that it stays in step with the picture."""

from fractions import Fraction
from functools import cache

import av
import numpy as np
import torch
import torchaudio

from avlearn.media.grid import SAMPLE_RATE, SOUND_SAMPLES
from avlearn.media.timeline import Video

# Sound decoded on either side of a window, for the codec and the resampler to settle.
MARGIN_SECONDS = 0.5
# Containers round timestamps; only a larger jump is a real gap or overlap.
JITTER_SECONDS = 0.03


@cache
def _resampler(rate: int) -> torchaudio.transforms.Resample:
    # The kernel grows with the ratio's terms: gigabytes for 44,101 Hz. Usual rates stay exact.
    ratio = Fraction(rate, SAMPLE_RATE).limit_denominator(1000)
    return torchaudio.transforms.Resample(
        ratio.numerator, ratio.denominator, "sinc_interp_kaiser", lowpass_filter_width=64, rolloff=0.9475937
    )


class SoundPicker:
    """Fills `sound` with the given (start, length) windows, end to end. Gaps stay silent."""

    def __init__(self, video: Video, windows: list[tuple[float, float]]) -> None:
        self.sound = np.zeros(SOUND_SAMPLES, np.float32)
        self._video, self._windows = video, windows
        self._to_float: dict[tuple[str, str, int], av.AudioResampler] = {}
        self._run: list[np.ndarray] = []  # gapless sound at one rate, not yet resampled
        self._rate = SAMPLE_RATE
        self._run_start = self._run_end = 0.0

    def feed(self, packet: av.Packet) -> None:
        time = self._video.time(packet)
        length = self._video.length(packet)
        if time is None or any(
            start - length - MARGIN_SECONDS < time < start + seconds + MARGIN_SECONDS
            for start, seconds in self._windows
        ):
            self._decode(packet)

    def finish(self) -> None:
        self._decode(None)
        self._place_run()

    def _decode(self, packet: av.Packet | None) -> None:
        stream = self._video.sound
        if stream is None:
            return
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            return
        time_base = float(stream.time_base or 0)
        for frame in frames:
            time = self._run_end if frame.pts is None else frame.pts * time_base - self._video.origin
            if not self._run or frame.sample_rate != self._rate or abs(time - self._run_end) > JITTER_SECONDS:
                self._place_run()
                self._rate, self._run_start, self._run_end = frame.sample_rate, time, time
            self._run += [planes.to_ndarray().mean(axis=0) for planes in self._as_float(frame)]
            self._run_end += frame.samples / frame.sample_rate

    def _as_float(self, frame: av.AudioFrame) -> list[av.AudioFrame]:
        if frame.format.name == "fltp":
            return [frame]
        key = (frame.format.name, frame.layout.name, frame.sample_rate)
        if key not in self._to_float:
            self._to_float[key] = av.AudioResampler("fltp")
        return self._to_float[key].resample(frame)

    def _place_run(self) -> None:
        if not self._run:
            return
        native = np.nan_to_num(np.concatenate(self._run), posinf=0, neginf=0)
        samples = _resampler(self._rate)(torch.from_numpy(native)).numpy()
        self._run = []
        for number, (start, seconds) in enumerate(self._windows):
            window = self.sound[number * SAMPLE_RATE :][: round(seconds * SAMPLE_RATE)]
            shift = round((self._run_start - start) * SAMPLE_RATE)
            target, source = window[max(shift, 0) :], samples[max(-shift, 0) :]
            target[: len(source)] = source[: len(target)]
