"""Inputs that need no network: clips of Kinetics' usual size, and the `paper` preset's records without weights."""

from itertools import cycle
from pathlib import Path

import numpy as np

from avlearn import synthetic
from avlearn.config.features import PRESETS
from avlearn.extractors.backbone import Backbone
from avlearn.extractors.families import FAMILIES
from avlearn.extractors.resolve import current_version

DISTINCT = 10


def copies(videos: list[Path], folder: Path, count: int) -> list[Path]:
    """MP4 files in turn, each with one more box, so that none is skipped as a duplicate."""
    paths = [folder / f"copy{number}.mp4" for number in range(count)]
    for number, (video, path) in enumerate(zip(cycle(videos), paths)):
        path.write_bytes(video.read_bytes() + b"\0\0\0\x0cfree" + number.to_bytes(4))
    return paths


def generated_videos(folder: Path, count: int) -> list[Path]:
    """10 s at 340×256 and 24 fps. Encoding is slow, so they are copies of ten."""
    random, originals = np.random.default_rng(0), [folder / f"{n}.mp4" for n in range(min(count, DISTINCT))]
    for number, path in enumerate(originals):
        frames = synthetic.draw(synthetic.PICTURES[number], 10, random).repeat(2, 0).repeat(2, 1).repeat(2, 2)
        frames = np.pad(frames, [(0, 0), (0, 0), (10, 10), (0, 0)], "edge")
        synthetic.write_video(path, frames, synthetic.play(synthetic.SOUNDS[number], 10, random), 2 * synthetic.FPS)
    return copies(originals, folder, count)


def benchmark_videos(given: list[Path], folder: Path, count: int) -> list[Path]:
    """The given videos, copied if there are fewer than `count`; or else generated ones."""
    if not given:
        return generated_videos(folder, count)
    return given if len(given) >= count else copies(given, folder, count)


def paper_backbones() -> list[Backbone]:
    backbones = []
    for stream, model in PRESETS["paper"].items():
        pixels, architecture = FAMILIES[model].describe(model, None)
        facts = {
            "version": current_version(model, stream, architecture),
            "sha256": "",
            "official": False,
            "precision": "float32",
        }
        shape = {"pixels": pixels, "architecture": architecture}
        backbones.append(Backbone(choice={"model": model}, stream=stream, family=model, **shape, **facts))
    return backbones
