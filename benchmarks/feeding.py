"""How fast a GPU can be fed: videos to the store for the `paper` preset, with networks that cost nothing."""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import psutil
import torch
from generated import benchmark_videos, paper_backbones

from avlearn.extractors.embed import Embedder
from avlearn.media.grid import Source
from avlearn.store.batch import BatchWriter

OUTPUTS = {"vggish": (10, 128), "resnet152": (2048,), "r2plus1d_18": (512,)}


class FreeNetwork:
    """Gives noise in a network's output shape, since zeros would compress for nothing."""

    reduced_precisions = ()

    def __init__(self, backbone):
        self.noise = torch.rand(4096, *OUTPUTS[backbone.name])

    def prepare(self, example):
        pass

    def __call__(self, rows, precision):
        return self.noise[: len(rows)]


class FreeEmbedder(Embedder):
    def _runner(self, device, cores, backbone):
        return FreeNetwork(backbone)


def core_seconds():
    """Of this process, and of its decoding workers."""
    return time.process_time(), sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path, help="generated if none are given")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    videos = benchmark_videos(arguments.videos, folder, 32 * arguments.threads)
    sources, rounds = [Source(str(video)) for video in videos], []
    torch.set_num_threads(1)
    with FreeEmbedder(paper_backbones(), folder, threads=arguments.threads) as embedder:
        list(embedder.embed_videos(sources[: 8 * arguments.threads]))
        for number in range(arguments.rounds):
            before = time.perf_counter(), *core_seconds()
            BatchWriter(folder / f"{number}.zarr", list(map(str, videos))).write(embedder.embed_videos(sources))
            after = time.perf_counter(), *core_seconds()
            rounds.append([1000 * (end - start) / len(videos) for start, end in zip(before, after, strict=True)])
    wall, parent, workers = map(statistics.median, zip(*rounds, strict=True))
    print(f"{len(videos)} clips on {arguments.threads} cores: {1000 / wall:.1f} clips a second")
    print(f"Core time: {parent + workers:.1f} ms a clip")
    print(f"The parent process: {parent:.1f} ms a clip, so one core of it serves {1000 / parent:.0f} clips a second")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
