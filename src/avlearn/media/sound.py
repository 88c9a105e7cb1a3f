"""Collecting 16 kHz mono sound by timestamp, so that it stays in step with the picture."""

from bisect import bisect_right
from functools import cached_property

import av
import numpy as np

from avlearn.media.downmix import SILENCE, downmix
from avlearn.media.grid import SAMPLE_RATE, SOUND_SAMPLES
from avlearn.media.resampling import resample
from avlearn.media.video import Packet, Video

# Sound decoded on either side of a window, for the codec and the resampler to settle.
MARGIN_SECONDS = 0.5
# Containers round timestamps; only a larger jump is a real gap or overlap.
JITTER_SECONDS = 0.03


class SoundPicker:
    """Once finished, `sound` has the given (start, length) windows, end to end. Gaps stay silent."""

    def __init__(self, video: Video, windows: list[tuple[float, float]]) -> None:
        self.would_cancel = False  # the plain mean of its channels
        self._video, self.windows = video, windows
        self._mixed: list[tuple[np.ndarray, int, float]] = []  # each finished run in mono, its rate and its start
        self._ends = [start + seconds + MARGIN_SECONDS for start, seconds in windows]
        self._time_base = float((video.sound and video.sound.time_base) or 0)
        self._run: list[av.AudioFifo] = []  # gapless sound at one rate, in a queue for each format that it has had
        self._rate = SAMPLE_RATE
        self._run_start = self._run_end = 0.0

    def feed(self, packet: Packet) -> None:
        if packet.time is not None:
            upcoming = bisect_right(self._ends, packet.time)
            if upcoming == len(self._ends) or packet.time <= self.windows[upcoming][0] - packet.length - MARGIN_SECONDS:
                return
        self._decode(packet.data)

    def finish(self) -> None:
        self._decode(None)
        self._end_run()

    def _decode(self, packet: av.Packet | None) -> None:
        if self._video.sound_decoder is None:
            return
        try:
            frames = self._video.sound_decoder.decode(packet)
        except av.FFmpegError:
            return
        for frame in frames:
            time = self._run_end if frame.pts is None else frame.pts * self._time_base - self._video.origin
            if not self._run or frame.sample_rate != self._rate or abs(time - self._run_end) > JITTER_SECONDS:
                self._end_run()
                self._run, self._rate, self._run_start, self._run_end = [av.AudioFifo()], frame.sample_rate, time, time
            frame.pts = None  # or the queue refuses rounded times
            try:
                self._run[-1].write(frame)
            except ValueError:  # the channels or the sample format changed
                self._run.append(av.AudioFifo())
                self._run[-1].write(frame)
            self._run_end += frame.samples / self._rate

    def _end_run(self) -> None:
        stretches = [stretch for queue in self._run if (stretch := queue.read())]
        self._run = []
        if not stretches:
            return
        planar = (each for stretch in stretches for each in av.AudioResampler("fltp", threads=1).resample(stretch))
        parts, cancel = zip(*(downmix(planes.to_ndarray(), self._rate) for planes in planar), strict=True)
        self._mixed.append((np.concatenate(parts), self._rate, self._run_start))
        self.would_cancel |= any(cancel)

    @cached_property
    def sound(self) -> np.ndarray:
        sound = np.zeros(SOUND_SAMPLES, np.float32)
        for mono, rate, run_start in self._mixed:
            samples = resample(mono, rate)
            for number, (start, seconds) in enumerate(self.windows):
                window = sound[number * SAMPLE_RATE :][: round(seconds * SAMPLE_RATE)]
                shift = round((run_start - start) * SAMPLE_RATE)
                target, source = window[max(shift, 0) :], samples[max(-shift, 0) :]
                target[: len(source)] = source[: len(target)]
        return sound

    @property
    def has_sound(self) -> bool:
        return bool(np.abs(self.sound).max() > SILENCE)
