"""`avlearn search`: how often its first hits are right, and how long a second search takes.

    python benchmarks/search.py precision DATA    # class folders or a clip table; each label is searched for
    python benchmarks/search.py speed FOLDER      # real videos
    python benchmarks/search.py simulated 100000  # empty files, with random vectors in the cache

Each time is for a whole command, with words that were not searched for before.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from timing import seconds

import avlearn
from avlearn.config.features import COMMANDS_PRESET, Features
from avlearn.datasets.listing import files_at, list_dataset
from avlearn.extraction.moments import index_file, listed_videos
from avlearn.extractors.remembered import remembered
from avlearn.store.moments import Entry, Moments
from avlearn.vectors import unit

TOP = 5
QUERIES = ("a dog catching a frisbee", "someone painting a wall", "a red car", "children singing", "a waterfall")


def precision(data):
    """With every clip, and with only the best hit of each group, as a group's clips are nearly the same."""
    files = files_at(data)
    clips = {str(files.folder / clip.path): clip for clip in list_dataset(files).clips}
    shares = defaultdict(list)
    for label in sorted({clip.label for clip in clips.values()}):
        hits = [clips[hit.video] for hit in avlearn.search(label, data, top=len(clips))]
        firsts = {}
        for clip in hits:
            firsts.setdefault(clip.group or clip.path, clip)
        for title, own in (("all clips", hits), ("one hit a group", list(firsts.values()))):
            shares[title].append(statistics.mean(clip.label == label for clip in own[:TOP]))
        print(label, *(f"{own[-1]:.0%}" for own in shares.values()))
    for title, own in shares.items():
        print(f"Right among the first {TOP}, {title}: {statistics.mean(own):.1%}")


def speed(folder):
    def command(words):
        subprocess.run([sys.executable, "-m", "avlearn", "search", words, folder], check=True, capture_output=True)

    command("a first search")
    times = [seconds(lambda words=words: command(words)) for words in QUERIES]
    count = len(listed_videos(folder)[0])
    print(f"{count:,} videos: {statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})")


def simulated(count):
    backbone = remembered(Features.parse(COMMANDS_PRESET).image[0], "image", Path("weights"))
    with tempfile.TemporaryDirectory() as name:
        for number in range(count):
            (Path(name) / str(number // 1000)).mkdir(exist_ok=True)
            Path(name, str(number // 1000), f"{number}.mp4").touch()
        entries = [Entry(key, f"{number:024x}", 1) for number, key in enumerate(listed_videos(Path(name))[1])]
        vectors = unit(np.random.default_rng(0).standard_normal((count, 768), np.float32)).astype(np.float16)
        Moments(entries, np.tile([0.0, 10.0], (count, 1)), vectors).save(file := index_file(Path(name), backbone))
        try:
            speed(Path(name))
        finally:
            file.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["precision", "speed", "simulated"])
    parser.add_argument("subject")
    arguments = parser.parse_args()
    globals()[arguments.what]((int if arguments.what == "simulated" else Path)(arguments.subject))
