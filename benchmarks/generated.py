"""Inputs that need no network: clips of Kinetics' usual size, and the `paper` preset's records without weights."""

import shutil
from pathlib import Path

import numpy as np

from avlearn import synthetic
from avlearn.config.features import PRESETS
from avlearn.extractors.backbone import Backbone
from avlearn.extractors.families import FAMILIES
from avlearn.extractors.resolve import current_version

DISTINCT = 10


def generated_videos(folder: Path, count: int) -> list[Path]:
    """10 s at 340×256 and 24 fps. Encoding is slow, so all but the first ten are copies with one more box."""
    random, paths = np.random.default_rng(0), [folder / f"{number}.mp4" for number in range(count)]
    for number, path in enumerate(paths):
        if number < DISTINCT:
            frames = synthetic.draw(synthetic.PICTURES[number], 10, random).repeat(2, 0).repeat(2, 1).repeat(2, 2)
            frames = np.pad(frames, [(0, 0), (0, 0), (10, 10), (0, 0)], "edge")
            synthetic.write_video(path, frames, synthetic.play(synthetic.SOUNDS[number], 10, random), 2 * synthetic.FPS)
        else:
            with shutil.copy(paths[number % DISTINCT], path).open("ab") as file:
                file.write(b"\0\0\0\x0cfree" + number.to_bytes(4))  # other content, so that it is not a duplicate
    return paths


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
