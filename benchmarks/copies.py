"""How many copies of taught clips `avlearn evaluate` recognises, and how many other clips it takes for copies.

    python benchmarks/copies.py TABLE [--copies 40]

Every other group of the table counts as taught. The copies are re-encoded, and either scaled down or cut to their
second half. The other clips are those of the remaining groups.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import imageio_ffmpeg
import numpy as np

from avlearn.config.schema import Compute
from avlearn.datasets.listing import files_at
from avlearn.datasets.splits import clip_units
from avlearn.extraction.cached import CachedExtraction
from avlearn.footage.probe import probe
from avlearn.footage.sketches import margins, sketch
from avlearn.media.decode import duration
from avlearn.media.grid import Source
from avlearn.teaching.taught import taught_as


def main(copy):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("--copies", type=int, default=40)
    arguments = parser.parse_args()
    with CachedExtraction(Compute(), None) as extraction:
        index = extraction.index(files_at(arguments.table), [])
        prints = {clip: extraction.probes[taught_as(clip.id)].fingerprint for clip in index.clips}
    units = dict(zip(index.clips, clip_units(index.clips), strict=True))
    taught, others = ([clip for clip in index.clips if units[clip] % 2 == side] for side in (0, 1))
    sketches = np.stack([sketch(prints[clip]) for clip in taught])
    found = np.sort(list(margins([prints[clip] for clip in others], sketches)))
    print(
        f"Other clips taken for copies: {(found > 0).sum()} of {len(found)}. The highest margins: {found[-3:].round(2)}"
    )
    for kind in ("scaled down", "cut"):
        made = []
        for source in map(index.source, taught[:: max(1, len(taught) // arguments.copies)][: arguments.copies]):
            change = ["-ss", str(duration(source) / 2)] if kind == "cut" else ["-vf", "scale=-2:144"]
            command = [imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y", "-i", source.path, *change, "-an"]
            subprocess.run([*command, "-preset", "ultrafast", "-crf", "30", copy], check=True)
            made.append(probe(Source(str(copy))).fingerprint)
        found = np.sort(list(margins(made, sketches)))
        print(f"Copies that were {kind}: {(found > 0).sum()} of {len(found)}. The lowest margins: {found[:6].round(2)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "copy.mp4"))
