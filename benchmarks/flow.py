"""Time the TV-L1 solver beside OpenCV's on the same frame pairs, and measure how far their flows differ."""

import argparse
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
import torch
from timing import peak_gb, seconds

from avlearn import synthetic
from avlearn.flow.fields import CLIPS_PER_GPU_CALL, encode
from avlearn.flow.tvl1 import tvl1

SIZES = [(224, 224), (340, 256)]


def read_pairs(videos: list[Path], size: tuple[int, int]) -> np.ndarray:
    """The 41st frame of each video and the next, or generated pairs."""
    pairs = []
    for video in videos:
        with av.open(str(video)) as container:
            frames = list(islice(container.decode(video=0), 42))[-2:]
            pairs.append([frame.reformat(*size, "gray").to_ndarray() for frame in frames])
    for picture in [] if videos else synthetic.PICTURES[:8]:
        frames = synthetic.draw(picture, 1, np.random.default_rng(0))[[0, 3], :, :, 0]
        pairs.append([cv2.GaussianBlur(cv2.resize(frame, size), (0, 0), 2) for frame in frames])
    return np.array(pairs)


def timed(function, items, threads: int) -> tuple[float, np.ndarray]:
    started = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        flows = np.array(list(pool.map(function, items)))
    return time.perf_counter() - started, flows


def opencv(pair: np.ndarray) -> np.ndarray:
    # A new solver each time, since one lowers its own scale count for good after a small frame.
    return cv2.optflow.DualTVL1OpticalFlow_create().calc(*pair, None).transpose(2, 0, 1)


def ours(pair: np.ndarray) -> np.ndarray:
    return tvl1(torch.from_numpy(pair[None]))[0].numpy()


def codes_on_the_gpu(pairs: torch.Tensor) -> torch.Tensor:
    return encode(tvl1(pairs.cuda())).cpu()


def save_reference(path: Path, videos: list[Path]) -> None:
    pairs = {f"pairs{size}": read_pairs(videos, size) for size in SIZES}
    flows = {f"flows{size}": timed(opencv, pairs[f"pairs{size}"], 1)[1].astype(np.float16) for size in SIZES}
    np.savez_compressed(path, **pairs, **flows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="*", type=Path, help="one pair is taken from each; generated if none are given")
    parser.add_argument("--threads", type=int, default=1, help="both sides solve this many pairs at once")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--save-reference", type=Path, metavar="FILE", help="only save OpenCV's flow")
    parser.add_argument("--reference", type=np.load, metavar="FILE", help="use that where OpenCV has no TV-L1")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    if arguments.save_reference:
        save_reference(arguments.save_reference, arguments.videos)
        return
    for size in SIZES:
        saved = arguments.reference
        pairs = saved[f"pairs{size}"] if saved else read_pairs(arguments.videos, size)
        ours(pairs[0])  # compiles
        ways = [ours] if saved else [ours, opencv]
        rounds = [[timed(way, pairs, arguments.threads) for way in ways] for _ in range(arguments.rounds)]
        mine, *theirs = (1000 * statistics.median(t for t, _ in way) / len(pairs) for way in zip(*rounds, strict=True))
        speed = f"avlearn {mine:.1f} ms a pair on the CPU"
        if not saved:
            ratios = sorted(other[0] / own[0] for own, other in rounds)
            speed += (
                f", OpenCV {theirs[0]:.0f} ms, {statistics.median(ratios):.1f}× ({ratios[0]:.1f} to {ratios[-1]:.1f})"
            )
        expected = saved[f"flows{size}"] if saved else rounds[0][1][1]
        differences = np.linalg.norm(expected - rounds[0][0][1], axis=1).mean((1, 2))
        print(
            f"{size[0]}×{size[1]}, {len(pairs)} pairs: {speed}; "
            f"endpoint difference {differences.mean():.4f} px, worst pair {differences.max():.4f}"
        )
        if torch.cuda.is_available():
            batch = torch.from_numpy(pairs).repeat(-(-24 * CLIPS_PER_GPU_CALL // len(pairs)), 1, 1, 1)
            tvl1(batch.cuda())  # compiles
            rates = sorted(len(batch) / seconds(partial(codes_on_the_gpu, batch)) for _ in range(3))
            difference = np.linalg.norm(tvl1(batch[: len(pairs)].cuda()).cpu().numpy() - expected, axis=1).mean((1, 2))
            print(
                f"  GPU: {rates[1]:.0f} pairs a second ({rates[0]:.0f} to {rates[2]:.0f}); "
                f"off by {difference.mean():.4f} px, worst pair {difference.max():.4f}"
            )
    print(f"Peak memory, for both sides: {peak_gb():.2f} GB")


if __name__ == "__main__":
    main()
