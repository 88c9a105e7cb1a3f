"""`python -m avlearn.tutorial DIR`: write the generated videos of the first tutorial."""

import sys
from pathlib import Path

import numpy as np

from avlearn.synthetic import draw, play, write_clip, write_video

# Each pattern comes with a sound of its own. The last two are of no class in the tutorial.
KINDS = {"dots": "hum", "rings": "siren", "waves": "hiss", "checks": "beeps", "spokes": "clicks"}
RECORDING = [("checks", 8), ("dots", 6), ("spokes", 9), ("waves", 11), ("rings", 5), ("checks", 7), ("dots", 4)]


def main(folder: Path) -> None:
    print(f"The tutorial's videos are generated. They are in {folder}.")
    kinds = list(KINDS.items())
    for number in range(6 * len(kinds)):
        write_clip(folder / "archive" / f"{number:02}.mp4", *kinds[number % len(kinds)], seconds=3)
    for number in range(12):
        picture, sound = kinds[number % 3]
        write_clip(folder / "labelled" / picture / f"test{number}.mp4", picture, sound, seconds=3)
    for number in range(4):
        write_clip(folder / "quiet" / f"quiet{number}.mp4", *kinds[3 + number % 2], seconds=3)
    random = np.random.default_rng(0)
    frames = np.concatenate([draw(picture, seconds, random) for picture, seconds in RECORDING])
    sounds = np.concatenate([play(KINDS[picture], seconds, random) for picture, seconds in RECORDING])
    write_video(folder / "recording.mp4", frames, sounds)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
