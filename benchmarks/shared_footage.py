"""How much shared footage is found, and at what cost.

python benchmarks/shared_footage.py cuts TABLE.csv       # makes two overlapping exports of each of its unrelated videos
python benchmarks/shared_footage.py siblings TABLE.csv   # hides its `group` column, and counts what is found of it
python benchmarks/shared_footage.py scale TABLE.csv      # the search alone, on 240,000 stand-ins
"""

import argparse
import os
import random
import subprocess
import tempfile
from pathlib import Path

import imageio_ffmpeg
import numpy as np
from timing import peak_gb, seconds

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.contents import hash_files
from avlearn.datasets.kinship import find_kin
from avlearn.datasets.listing import list_dataset
from avlearn.footage.comparison import Likeness
from avlearn.footage.fingerprint import Fingerprint
from avlearn.footage.grouping import kept_links
from avlearn.footage.matching import find_matches
from avlearn.footage.probe import Fingerprints, Probe, Probes, probe
from avlearn.media.decode import duration
from avlearn.media.grid import Source
from avlearn.units import connected

BARS = "320:240:force_original_aspect_ratio=decrease:force_divisible_by=2,pad=320:240:-1:-1"
SIZES, RATES = ["160:120", "-2:144", "-2:180", "-2:240", BARS], ["", "", ",fps=25", ",fps=15"]
CODECS = ["libx264 -preset veryfast -crf 20", "libx264 -preset ultrafast -crf 32", "mpeg4 -q:v 6"]


def listed(table):
    return list_dataset(DatasetFiles(root=str(table.parent), layout="table", table=table.name))


def siblings(table):
    listing = listed(table)
    contents = hash_files(table.parent, listing.stamps, None, 2)
    hidden = [clip._replace(group="", split="", content=contents[clip.path]) for clip in listing.clips]
    clips, kin = find_kin(hidden, table.parent, listing.stamps, None, os.cpu_count())
    places, groups = (
        {clip.name: k for k, clip in enumerate(clips)},
        np.array([c.group or c.name for c in listing.clips]),
    )
    others = ~np.eye(len(clips), dtype=bool)
    same = (groups[:, None] == groups) & others
    for weakest in (Likeness.SAME_FOOTAGE, Likeness.LIKELY_FOOTAGE, Likeness.SIMILAR_SCENE):
        sets = np.array(
            connected(len(clips), [(places[a.name], places[b.name]) for a, b, how in kin if how >= weakest])
        )
        joined = (sets[:, None] == sets) & others
        print(
            f"Down to {weakest.name}: {(joined & same).sum() // 2} of {same.sum() // 2} sibling pairs are joined; "
            f"{(joined & same).any(1).sum()} of {same.any(1).sum()} clips to a sibling, "
            f"and {(joined & ~same).any(1).sum()} of {len(clips)} to another group"
        )


def cuts(table, folder, seed):
    """The exports are 1 to 4 s long, and overlap by 30% to 85% of that."""
    pick, rows = random.Random(seed), ["path,label,group"]
    for number, clip in enumerate(listed(table).clips):
        whole = duration(Source(str(table.parent / clip.path))) - 0.1
        length = min(pick.choice([1, 2, 3, 4]), 0.55 * whole)
        shift = length * pick.uniform(0.15, 0.7)
        start = pick.uniform(0, whole - length - shift)
        for cut in range(2):
            source = [*f"-nostdin -v error -ss {start + cut * shift:.3f} -i".split(), table.parent / clip.path]
            form = f"-t {length:.3f} -an -vf scale={pick.choice(SIZES)}{pick.choice(RATES)} -c:v {pick.choice(CODECS)}"
            subprocess.run(
                [imageio_ffmpeg.get_ffmpeg_exe(), *source, *form.split(), folder / f"{number}_{cut}.mp4"], check=True
            )
            rows.append(f'{number}_{cut}.mp4,"{clip.label}",{number}')
    (folder / "clips.csv").write_text("\n".join(rows))
    siblings(folder / "clips.csv")


def scale(table, folder, count):
    """Real fingerprints with shuffled pixels stand in for unrelated clips. One in 100 is cut from the last."""
    real = [probe(Source(str(table.parent / clip.path))).fingerprint for clip in listed(table).clips]
    random, probes = np.random.default_rng(0), Probes(folder)
    for number in range(count):
        if number % 100 == 99:
            ticks, thumbnails, scenes = probes[str(number - 1)].fingerprint
            cut = thumbnails[len(ticks) // 3 :]
            noisy = (cut + random.integers(-1, 2, cut.shape)).clip(0, 255).astype(np.uint8)
            made = Fingerprint(ticks[: len(cut)], noisy, scenes)
        else:
            ticks, thumbnails, scenes = real[number % len(real)]
            shuffled = thumbnails.reshape(len(ticks), -1)[:, random.permutation(256)].reshape(thumbnails.shape)
            # Shuffled pixels have a pattern of edges in common, which half of them turned over do not.
            flips = random.choice([-1, 1], (16, 16))
            shuffled = (128 + flips * (shuffled - shuffled.mean())).clip(0, 255).astype(np.uint8)
            made = Fingerprint(ticks, shuffled, scenes[:, random.permutation(scenes.shape[1])])
        probes.add(str(number), Probe(0, made))
    probes.save()
    for size in (count // 10, count):
        keys, links = list(map(str, range(size))), []

        def search(keys=keys, links=links):
            matches = find_matches(Fingerprints(probes, keys), keys, [""] * len(keys))
            links += kept_links(matches, [str(int(key) // 2 % 400) for key in keys], range(len(keys)))

        taken, found = seconds(search), sum(second == first + 1 and second % 100 == 99 for first, second, _ in links)
        print(
            f"{size} clips: {taken:.0f} s, {found} of {size // 100} cuts found, {len(links) - found} other links; "
            f"peak {peak_gb():.1f} GB with the mapped files",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["cuts", "siblings", "scale"])
    parser.add_argument("table", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--clips", type=int, default=240_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what == "cuts":
            cuts(arguments.table, Path(scratch), arguments.seed)
        elif arguments.what == "scale":
            scale(arguments.table, Path(scratch), arguments.clips)
        else:
            siblings(arguments.table)
