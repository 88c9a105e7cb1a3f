"""`avlearn events` on a dataset's clips, joined end to end in random order.

    python benchmarks/events.py accuracy DATA OUT [--test] [--dissolve]
    python benchmarks/events.py speed MODEL VIDEO...

`accuracy` writes the video and its table into the folder OUT, and teaches half of the classes, in several draws. With
`--test` it joins the test clips and teaches the training clips. Without, it divides the training clips' groups.
With `--dissolve`, each clip fades into the next over a second, so that there is no cut to find.
`speed` runs the command on each video with an empty cache, and gives its pace and the peak memory of its main process.
"""

import argparse
import csv
import logging
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import imageio_ffmpeg
import numpy as np
from unknown import write_table

import avlearn
from avlearn.datasets.listing import files_at, list_dataset
from avlearn.media.decode import duration
from avlearn.media.grid import Source
from avlearn.user_cache import cache_folder

FPS, RATE, SIZE = 25, 16_000, (320, 240)
MOST_CLIPS = 200  # of the training clips


def sound_of(path, samples):
    with av.open(path) as clip:
        resampler = av.AudioResampler("s16", "mono", RATE)
        frames = clip.decode(audio=0) if clip.streams.audio else []
        parts = [part.to_ndarray()[0] for frame in frames for part in resampler.resample(frame)]
    return np.concatenate([*parts, np.zeros(samples, np.int16)])[:samples]


def frames_of(path):
    with av.open(path) as clip:
        return np.stack([frame.reformat(*SIZE, "yuv420p").to_ndarray() for frame in clip.decode(video=0)])


def join(paths, file, fade):
    """Every frame is shown for 1/25 s, and neighbours share `fade` frames. Returns each clip's end, in seconds."""
    ends, sounds, count, mute, tail = [], [], 0, file.with_suffix(".mute.mp4"), []
    with av.open(mute, "w") as joined:
        picture = joined.add_stream("libx264", FPS, {"preset": "veryfast"}, width=SIZE[0], height=SIZE[1])
        for path in paths:
            frames = frames_of(path)
            for k, before in enumerate(tail):
                frames[k] = before + (frames[k].astype(float) - before) * (k + 0.5) / len(tail) + 0.5
            frames, tail = np.split(frames, [len(frames) - fade * (path != paths[-1])])
            for frame in frames:
                own = av.VideoFrame.from_ndarray(frame, "yuv420p")
                own.pts, count = count, count + 1
                joined.mux(picture.encode(own))
            ends.append((count + len(tail) // 2) / FPS)
            sounds.append(sound_of(path, round((ends[-1] - ([0, *ends][-2])) * RATE)))
        joined.mux(picture.encode())
    command = [
        imageio_ffmpeg.get_ffmpeg_exe(),
        "-v",
        "error",
        "-y",
        "-i",
        mute,
        "-f",
        "s16le",
        "-ar",
        str(RATE),
        "-i",
        "-",
    ]
    subprocess.run([*command, "-c:v", "copy", file], input=np.concatenate(sounds).tobytes(), check=True)
    mute.unlink()
    return ends


def accuracy(data, folder, on_test, draws, dissolves):
    clips, root = list_dataset(files := files_at(data)).clips, files.folder.absolute()
    taught, shown = ([clip for clip in clips if clip.split == split] for split in ("train", "test"))
    random = np.random.default_rng(0)
    if not on_test:
        held = set(sorted({clip.group or clip.path for clip in taught})[::3])
        taught, shown = (
            [clip for clip in taught if ((clip.group or clip.path) in held) == side] for side in (False, True)
        )
    shown = [shown[k] for k in random.permutation(len(shown))][: None if on_test else MOST_CLIPS]
    if not (table := folder / "events.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        ends = join([root / clip.path for clip in shown], folder / "joined.mp4", FPS * dissolves)
        rows = (["joined.mp4", clip.label, *span] for clip, *span in zip(shown, [0, *ends], ends, strict=False))
        with table.open("w", newline="") as opened:
            csv.writer(opened).writerows([["path", "label", "start", "end"], *rows])
    labels, figures = sorted({clip.label for clip in clips}), []
    halves = (tuple(sorted(random.permutation(labels)[: (len(labels) + 1) // 2].tolist())) for _ in range(10 * draws))
    for draw, known in enumerate(list(dict.fromkeys(halves))[:draws]):
        lesson = write_table(folder / "taught.csv", root, (clip for clip in taught if clip.label in known))
        own = avlearn.evaluate(avlearn.learn(lesson, folder / f"{draw}.model", overwrite=True), table, events=True)
        figures.append([*(each["f1"] for each in own["overlaps"]), own["false_alarms_an_hour"]])
        print(np.round(figures[-1], 2), *known, flush=True)
    print("F1 at overlaps of 0.3, 0.5 and 0.7, and false alarms an hour:", np.mean(figures, axis=0).round(3))


def speed(model, videos):
    for video in videos:
        with tempfile.TemporaryDirectory() as cache:
            for network in cache_folder().glob("*-openvino*"):
                Path(cache, network.name).symlink_to(network)
            command, started = [sys.executable, "-m", "avlearn", "events", model, video], time.perf_counter()
            process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | {"AVLEARN_CACHE": cache})
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
        length = duration(Source(video))
        pace = length / (time.perf_counter() - started)
        print(f"{length / 60:.0f} minutes: {pace:.1f}× real time, at {usage.ru_maxrss / 1e6:.2f} GB", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["accuracy", "speed"])
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--dissolve", action="store_true")
    parser.add_argument("--draws", type=int, default=10)
    arguments = parser.parse_args()
    logging.disable(logging.INFO)
    if arguments.what == "speed":
        speed(arguments.paths[0], arguments.paths[1:])
    else:
        accuracy(*map(Path, arguments.paths), arguments.test, arguments.draws, arguments.dissolve)
