"""Generated MP4 files in which the class takes both the picture and the sound to tell."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from avlearn.files import atomic
from avlearn.hashing import derive_seed

RATE, FPS = 16_000, 12
HEIGHT, WIDTH = 128, 160
PICTURES = ["stripes", "dots", "rings", "checks", "spokes", "waves", "bars", "grid", "blobs", "speckle"]
SOUNDS = ["hum", "hiss", "siren", "beeps", "clicks", "chord", "whistle", "chirps", "buzz", "gusts"]


def write_video(path: Path, frames: np.ndarray, sound: np.ndarray, fps: int = FPS) -> None:
    """H.264 and AAC from uint8 [frames, height, width, 3] and float [samples] at 16 kHz."""
    with atomic(path) as scratch, av.open(str(scratch), "w", "mp4") as container:
        # With AVX-512, x264 otherwise gives other bytes from one run to the next, and so another split.
        options = {"preset": "veryfast", "threads": "1", "x264-params": "cpu-independent=1"}
        picture = container.add_stream("libx264", fps, options)
        assert isinstance(picture, av.VideoStream)
        picture.codec_context.height, picture.codec_context.width = frames.shape[1:3]
        voice = container.add_stream("aac", RATE, layout="mono")
        for frame in frames:
            container.mux(picture.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        samples = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "fltp", "mono")
        samples.sample_rate, samples.pts, samples.time_base = RATE, 0, Fraction(1, RATE)
        container.mux([*voice.encode(samples), *voice.encode(None), *picture.encode(None)])


def draw(picture: str, seconds: float, random: np.random.Generator) -> np.ndarray:
    """A drifting pattern. Its size, place, speed and colours are random, and say nothing of the class."""
    time = np.arange(round(seconds * FPS), dtype=np.float32)[:, None, None] / FPS
    centre, speed, scale = random.uniform(0.3, 0.7, 2), random.uniform(-8, 8, 2), random.uniform(0.25, 0.33)
    y = scale * (np.arange(HEIGHT, dtype=np.float32)[:, None] - centre[0] * HEIGHT + speed[0] * time)
    x = scale * (np.arange(WIDTH, dtype=np.float32) - centre[1] * WIDTH + speed[1] * time)
    patterns = {
        "stripes": lambda: np.sin(x + y) > 0,
        "dots": lambda: np.sin(x) + np.sin(y) > 1.2,
        "rings": lambda: np.sin(1.5 * np.hypot(x, y)) > 0,
        "checks": lambda: np.sin(0.6 * x) * np.sin(0.6 * y) > 0,
        "spokes": lambda: np.sin(12 * np.arctan2(y, x)) > 0,
        "waves": lambda: np.sin(1.5 * y + 2 * np.sin(x)) > 0.3,
        "bars": lambda: np.sin(0.7 * x + 0 * y) > 0,
        "grid": lambda: np.maximum(np.sin(1.4 * x), np.sin(1.4 * y)) > 0.85,
        "blobs": lambda: np.sin(0.3 * x + np.sin(0.4 * y)) * np.sin(0.25 * y + np.cos(0.3 * x)) > 0.3,
        "speckle": lambda: np.sin(97 * np.floor(x) * np.floor(y + 50)) > 0.6,
    }
    dark, bright = random.integers(0, 70, 3), random.integers(170, 256, 3)
    frames: np.ndarray = np.array([dark, bright], np.uint8)[patterns[picture]().astype(np.uint8)]
    return frames


def play(sound: str, seconds: float, random: np.random.Generator) -> np.ndarray:
    time = np.arange(round(seconds * RATE)) / RATE * random.uniform(0.9, 1.1) + random.uniform(0, 1)
    noise = random.uniform(-1, 1, len(time))

    def tone(hertz: float | np.ndarray) -> np.ndarray:
        wave: np.ndarray = np.sin(2 * np.pi * np.cumsum(hertz * np.gradient(time)))
        return wave

    waves = {
        "hum": lambda: tone(120),
        "hiss": lambda: noise,
        "siren": lambda: tone(900 + 400 * np.sin(6 * time)),
        "beeps": lambda: tone(1500) * (time % 0.4 < 0.15),
        "clicks": lambda: noise * (time % 0.12 < 0.004),
        "chord": lambda: (tone(440) + tone(554) + tone(659)) / 3,
        "whistle": lambda: tone(3500),
        "chirps": lambda: tone(2000 + 20_000 * (time % 0.2)),
        "buzz": lambda: 2 * (170 * time % 1) - 1,
        "gusts": lambda: np.convolve(noise, np.ones(24) / 6, "same") * np.sin(7 * time) ** 4,
    }
    wave: np.ndarray = random.uniform(0.2, 0.5) * waves[sound]() + 0.003 * noise
    return wave


def write_clip(path: Path, picture: str, sound: str, seconds: float) -> None:
    """One clip of the class (picture, sound). It depends on the file's name, so it is the same every time."""
    random = np.random.default_rng(derive_seed(picture, sound, path.name))
    write_video(path, draw(picture, seconds, random), play(sound, seconds, random))
