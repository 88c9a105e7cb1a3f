"""Time the `paper` preset's extraction beside the plain way, on the same weights and threads.

Of many clips, the slower ways take only the first.
"""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import ExitStack, nullcontext
from functools import partial
from itertools import islice, product
from pathlib import Path

import numpy as np
import plain_extraction as plain
import torch
from generated import benchmark_videos
from seeded_checkpoints import write_checkpoints
from timing import peak_gb
from torch.utils.data import DataLoader

from avlearn.config.features import Features
from avlearn.devices import choose_devices, describe, onednn_products
from avlearn.extractors.embed import Embedder
from avlearn.extractors.resolve import resolve
from avlearn.media.decode import duration
from avlearn.media.grid import Source, grid_seconds

BATCH_SIZES = {"vggish": [2, 10], "resnet152": [1, 2, 4, 8, 20, 80], "r2plus1d_18": [1, 2, 10]}
RESNET152_GFLOP = 2 * 11.514  # torchvision's count of multiply-adds for a frame


def timed(function, *arguments):
    started = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - started, result


def best_batch_size(network, inputs: torch.Tensor, sizes: list[int]) -> int:
    def seconds_a_row(size: int) -> float:
        rows = inputs[: max(size, 8)]
        plain.run(network, rows[: size if size <= 20 else 1], size)
        return timed(plain.run, network, rows, size)[0] / len(rows)

    return min(sizes, key=seconds_a_row)


def share_of_peak(features, folder: Path, sources: list[Source], threads: int) -> None:
    """ResNet-152 alone in float32, decoding included, against the best rate of a large matrix product."""
    torch.set_num_threads(threads)
    peak = 0.0
    for library, size in product([nullcontext, onednn_products], [1024, 2048, 4096]):
        matrix = torch.randn(size, size)
        with library(torch.device("cpu")):
            peak = max(peak, 2 * size**3 / min(timed(torch.mm, matrix, matrix)[0] for _ in range(5)) / 1e9)
    torch.set_num_threads(1)
    backbone = resolve(Features.parse(features).image[0], "image", folder, "float32")
    with Embedder([backbone], folder, threads=threads) as embedder:
        list(embedder.embed_videos(sources[:1]))
        rate = 80 * len(sources) * RESNET152_GFLOP / timed(list, embedder.embed_videos(sources))[0]
    print(f"ResNet-152 runs at {rate:.0f} GFLOP/s, {rate / peak:.0%} of the best matrix product at {peak:.0f}")


def main(folder: Path) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path, help="10 s clips with sound; generated if none are given")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--decoder", choices=plain.DECODERS, default="ffmpeg", help="of the plain way")
    arguments = parser.parse_args()
    threads, devices = arguments.threads, choose_devices()
    on_gpu, read = devices[0].type == "cuda", partial(plain.read_inputs, decoder=arguments.decoder)
    videos = benchmark_videos(arguments.videos, folder, 512 if on_gpu else 2)
    sources = [Source(str(video)) for video in videos]
    if others := [source.path for source in sources if grid_seconds(duration(source)) != 10]:
        parser.error(f"the plain way is written for 10 s clips, which {others[0]} is not")
    os.environ["AVLEARN_CACHE"] = str(folder)
    features = write_checkpoints(folder)

    networks = plain.load_networks(features, str(devices[0]))
    torch.set_num_threads(threads)
    inputs = read(videos[0], threads)
    sizes = {name: best_batch_size(networks[name], inputs[name], BATCH_SIZES[name]) for name in networks}
    print(f"{len(videos)} clips on {describe(devices)}, {threads} threads, seeded weights; plain batch sizes {sizes}")

    def plain_way() -> list[list[torch.Tensor]]:
        torch.set_num_threads(threads)
        return [list(plain.extract(networks, read(video, threads), sizes).values()) for video in videos[:8]]

    # Forked workers hang on the codecs' threads. Spawned ones are slow to start, so that is done before the clock runs.
    options = {"num_workers": threads, "multiprocessing_context": "spawn", "persistent_workers": True}
    loader = DataLoader(videos[:128], None, collate_fn=partial(read, threads=1), pin_memory=on_gpu, **options)
    list(islice((None for _ in loader), threads))

    def loader_way() -> list[list[torch.Tensor]]:
        torch.set_num_threads(threads)
        return [list(plain.extract(networks, inputs, sizes).values()) for inputs in loader]

    with ExitStack() as stack:
        ways = {"plain": plain_way, "plain, behind a DataLoader": loader_way}
        for precision in ("float32", "auto"):
            backbones = [resolve(choice, s, folder, precision) for s, choice in Features.parse(features).choices()]
            embedder = stack.enter_context(Embedder(backbones, folder, threads=threads))

            own = sources[:64] if precision == "float32" else sources

            def tuned_way(embedder=embedder, backbones=backbones, own=own) -> list[list[torch.Tensor]]:
                torch.set_num_threads(1)
                return [[torch.tensor(r[b.id]).float() for b in backbones] for r in embedder.embed_videos(own)]

            start_up, _ = timed(list, embedder.embed_videos(sources[:1]))
            used = [entries[0]["precision"] for entries in embedder.precision().values()]
            print(f"precision: {precision} ran in {used}; its first clip, with all loading, took {start_up:.1f} s")
            ways[f"avlearn, precision: {precision}"] = tuned_way
        if not on_gpu:
            share_of_peak(features, folder, sources, threads)
        rounds = [{name: timed(way) for name, way in ways.items()} for _ in range(arguments.rounds)]

    print(f"Peak memory, with all ways loaded: {peak_gb():.1f} GB")
    for name in ways:
        own, theirs = ([times[way][0] / len(times[way][1]) for times in rounds] for way in (name, "plain"))
        seconds, ratios = statistics.median(own), sorted(np.divide(theirs, own))
        cosine = min(
            torch.cosine_similarity(ours, theirs).min().item()
            for clips in zip(rounds[0][name][1], rounds[0]["plain"][1], strict=False)
            for ours, theirs in zip(*clips, strict=True)
        )
        spread = f"{statistics.median(ratios):.2f}× ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        print(f"{name:28} {seconds:7.3f} s a clip  {spread}  lowest cosine to plain {cosine:.4f}")
        # JPEG and another scaler keep the two from being equal.
        assert cosine > 0.98, "the two ways do not compute the same features"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
