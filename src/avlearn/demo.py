"""`python -m avlearn.demo DIR`: write the demo's videos and config, unless they are there."""

import sys
from itertools import product
from pathlib import Path

from avlearn.files import write_text
from avlearn.synthetic import PICTURES, SOUNDS, write_clip

CLIPS_PER_CLASS = 8
CONFIG = """\
features: light
keep_frames: true
datasets:
  demo:
    root: videos
    base_classes: 5
    phases: 2
    memory: 27
    note: The data is generated (three patterns crossed with three sounds). It shows the pipeline, not real accuracy.
"""


def main(folder: Path) -> None:
    print(f"The demo's videos are generated. They are in {folder / 'videos'}.")
    for picture, sound, number in product(PICTURES[:3], SOUNDS[:3], range(CLIPS_PER_CLASS)):
        path = folder / "videos" / f"{picture} and {sound}" / f"{number}.mp4"
        if not path.exists():
            write_clip(path, picture, sound, seconds=2.5)
    if not (folder / "config.yaml").exists():
        write_text(folder / "config.yaml", CONFIG)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
