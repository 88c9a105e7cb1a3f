"""Decoding to the `paper` preset's inputs, beside ffmpeg to JPEG and WAV and then PIL; and decoding's peak memory.

python benchmarks/decoding.py speed [VIDEO]     # a 10 s video with sound, which is re-encoded at each size
python benchmarks/decoding.py memory
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import imageio_ffmpeg
import plain_extraction as plain
import torch
from generated import paper_backbones
from timing import compare

from avlearn.extractors.backbone import wanted_frames
from avlearn.extractors.families import FAMILIES
from avlearn.extractors.families.base import Normalized
from avlearn.media.decoder import Decoder
from avlearn.media.grid import Source

# Height and seconds.
CASES = [(256, 2), (256, 10), (720, 10), (1080, 2), (1080, 10), (256, 600)]
GENERATED = [
    "-f",
    "lavfi",
    "-i",
    "testsrc2=s=1280x720:r=30:d=10,noise=alls=8:allf=t",
    "-f",
    "lavfi",
    "-i",
    "anoisesrc=d=10:r=44100",
]
DECODE = """
import sys
from avlearn.media.decode import decode
from avlearn.media.grid import Geometry, Source
decode(Source(sys.argv[1]), {})
"""


def ffmpeg(*arguments):
    subprocess.run([imageio_ffmpeg.get_ffmpeg_exe(), "-v", "error", "-y", *map(str, arguments)], check=True)


def encoded(folder, video, height, seconds):
    """H.264 with B-frames at 30 fps and about 0.07 bits a pixel, with a key frame every 5 s."""
    short, path = folder / f"{height}p.mp4", folder / f"{height}p {seconds} s.mp4"
    if not short.exists():
        picture = ["-vf", f"scale={height * 16 // 18 * 2}:{height},setsar=1,fps=30", "-preset", "veryfast", "-g", 150]
        ffmpeg(
            *(["-i", video] if video else GENERATED),
            "-t",
            10 if height <= 1080 else seconds,
            *picture,
            "-b:v",
            4 * height**2,
            "-pix_fmt",
            "yuv420p",
            short,
        )
    ffmpeg("-stream_loop", seconds // 10, "-i", short, "-t", seconds, "-c", "copy", path)
    return path


def paper_extractors():
    return [FAMILIES[backbone.family](backbone) for backbone in paper_backbones()]


def speed(folder, video, threads):
    extractors = paper_extractors()
    torch.set_num_threads(1)
    with (
        Decoder(wanted_frames(e.backbone for e in extractors), threads) as decoder,
        ThreadPoolExecutor(threads) as pool,
    ):

        def ours(path):
            clip = decoder.decode(Source(str(path)))
            return [extractor.rows(clip) for extractor in extractors]

        for height, seconds in CASES:
            path = encoded(folder, video, height, seconds)
            if seconds == 10:
                frames = Normalized(torch.nn.Identity(), extractors[1].pixels)(ours(path)[1])
                cosine = torch.cosine_similarity(frames.flatten(), plain.read_inputs(path, 1)["resnet152"].flatten(), 0)
                assert cosine > 0.95, f"the two ways give other frames: cosine {cosine:.3f}"
            # A clip a thread is the quickest way for both sides.
            sides = [
                lambda way=way, path=path: list(pool.map(way, [path] * threads))
                for way in (partial(plain.read_inputs, threads=1), ours)
            ]
            compare(f"{height}p, {seconds} s, a clip", *sides, per=threads)


def memory(folder):
    for height, seconds in [(256, 7200), (2160, 1)]:
        path = encoded(folder, None, height, seconds)
        process = subprocess.Popen([sys.executable, "-c", DECODE.format(wanted_frames(paper_backbones())), path])
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        print(f"{height}p, {seconds} s: peak {usage.ru_maxrss / 1e6:.2f} GB, with the libraries' own", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("video", nargs="?")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch), arguments.video, arguments.threads) if arguments.what == "speed" else memory(Path(scratch))
