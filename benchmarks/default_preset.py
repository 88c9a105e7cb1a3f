"""Time the `balanced` preset's networks beside eager transformers, on the same frames, sound and threads.

    python benchmarks/default_preset.py CLIP...

Decoding is left out of both sides. Whisper hears 10 s on both, though transformers would pad that to 30 s.
"""

import argparse
from functools import partial
from pathlib import Path

import torch
import yaml
from timing import compare, seconds

from avlearn.config.features import COMMANDS_PRESET, Features
from avlearn.devices import onednn_products
from avlearn.extractors.backbone import wanted_frames
from avlearn.extractors.cpu import CpuRunner
from avlearn.extractors.embed import create_extractor
from avlearn.extractors.precision import CheckedRunner
from avlearn.extractors.resolve import resolve
from avlearn.extractors.weights import recorded_weights
from avlearn.media.decode import decode
from avlearn.media.grid import Source
from avlearn.threads import thread_pool, usable_cores

BATCH_SIZES = (1, 3, 12)


@torch.inference_mode()
def eagerly(network, rows, size):
    return torch.cat([network(batch) for batch in rows.split(size)])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--features", type=yaml.safe_load, default=COMMANDS_PRESET)
    arguments, folder, threads = parser.parse_args(), Path("weights"), usable_cores()
    backbones = [resolve(choice, stream, folder) for stream, choice in Features.parse(arguments.features).choices()]
    clips = [decode(Source(video), wanted_frames(backbones)) for video in arguments.videos]
    theirs, ours = [], []
    with thread_pool(threads) as cores:
        for backbone in backbones:
            extractor = create_extractor(backbone)
            network, rows = (
                extractor.network(recorded_weights(backbone, folder)),
                torch.cat([*map(extractor.rows, clips)]),
            )
            runner = CheckedRunner(backbone.name, CpuRunner(backbone.id, lambda own=network: own, cores, threads), [])
            cosine = torch.cosine_similarity(runner(rows).flatten(1), eagerly(network, rows, 3).flatten(1)).min()
            size = min(BATCH_SIZES, key=lambda size: seconds(partial(eagerly, network, rows[:12], size)))
            print(
                f"{backbone.name}: {runner.record['precision']}, least cosine {cosine:.6f}, eager in batches of {size}"
            )
            theirs.append(partial(eagerly, network, rows, size))
            ours.append(partial(runner, rows))
        compare("A clip", lambda: [work() for work in theirs], lambda: [work() for work in ours], per=len(clips))
    with onednn_products(torch.device("cpu")):
        least = min(seconds(partial(torch.mm, *torch.randn(2, 2048, 2048))) for _ in range(5))
    print(f"The best float32 matrix product runs at {2 * 2048**3 / least / 1e9:.0f} GFLOP/s")


if __name__ == "__main__":
    main()
