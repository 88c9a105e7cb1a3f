"""Generated recordings to cut: a textured place, in which things move about."""

import cv2
import numpy as np

from avlearn import synthetic

FPS, HEIGHT, WIDTH = 24, 96, 128


def recording(place, event, seconds, pans=False):
    """uint8 [frames, height, width, 3]. `place` seeds the background, and `event` what happens before it."""
    random = np.random.default_rng([0, place])
    texture = random.integers(40, 200, 3) + random.normal(0, 30, (12, 20, 1)) + random.normal(0, 8, (12, 20, 3))
    background = cv2.resize(texture.clip(20, 255).astype(np.uint8), (2 * WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    random, count = np.random.default_rng([1, place, event]), round(seconds * FPS)
    corners = random.uniform(0, 1, (int(seconds) + 2, 7)).astype(np.float32)
    paths = cv2.resize(corners, (7, FPS * len(corners)), interpolation=cv2.INTER_LINEAR)[FPS // 2 :][:count]
    frames = np.empty((count, HEIGHT, WIDTH, 3), np.uint8)
    for frame, (pan, *places) in zip(frames, paths, strict=True):
        frame[:] = background[:, int(pans * pan * WIDTH / 2) :][:, :WIDTH]
        for x, y, shade in zip(places[::2], places[1::2], (30, 230, 120), strict=True):
            cv2.circle(frame, (int(x * WIDTH), int(y * HEIGHT)), 9, (shade,) * 3, -1, cv2.LINE_AA)
    return frames


def write_cut(path, frames, start=0.0, end=None, size=(WIDTH, HEIGHT), every=1, bars=0):
    cut = frames[round(start * FPS) : end and round(end * FPS) : every]
    cut = np.pad([cv2.resize(frame, size) for frame in cut], [(0, 0), (bars, bars), (0, 0), (0, 0)])
    synthetic.write_video(path, cut, np.zeros(len(cut) * every * synthetic.RATE // FPS), FPS // every)
