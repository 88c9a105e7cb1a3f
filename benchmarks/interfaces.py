"""What users wait for: `predict` from the command line and from Python, and the workflow beside one process.

    python benchmarks/interfaces.py predict [--model MODEL --videos FOLDER]
    python benchmarks/interfaces.py relabel [--videos FOLDER]
    python benchmarks/interfaces.py overhead [--config CONFIG.yaml]    # of one dataset, with its `phases`

Without those options, each uses the demo's generated videos.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import compare, peak_gb, seconds

import avlearn
from avlearn import demo
from avlearn.config.file import read_settings
from avlearn.datasets.videos import scan
from avlearn.user_cache import store_folder


def forget():
    """Empty the store in the cache, and keep the converted networks."""
    shutil.rmtree(store_folder(), ignore_errors=True)


def answers(model, videos, cached=False):
    """When each line came, and the command's peak memory in GB."""
    if not cached:
        forget()
    command, started = [sys.executable, "-m", "avlearn", "predict", model, *videos, "--json"], time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    times = [time.perf_counter() - started for _ in process.stdout]
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return times, usage.ru_maxrss / 1e6


def spread(values):
    return f"{statistics.median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def predict(folder, model, videos):
    if not model:
        demo.main(folder)
        avlearn.learn(videos := folder / "videos", model := folder / "model", features="light")
    files = [videos / name for name in scan(videos).clips[:24]]
    lengths = [prediction.end - prediction.start for prediction in avlearn.predict(model, files)]
    print("The command, one video, seconds:", spread([answers(model, files[:1])[0][0] for _ in range(3)]))
    runs = [answers(model, files) for _ in range(3)]
    print(f"The command, {len(files)} videos, seconds to the first answer:", spread([times[0] for times, _ in runs]))
    print(
        "  times real time, start-up included:",
        spread([sum(lengths) / times[-1] for times, _ in runs]),
        f"at {runs[0][1]:.2f} GB",
    )
    rates = []
    for _ in range(3):
        forget()
        started = time.perf_counter()
        rates.append(sum(p.end - p.start for p in avlearn.predict(model, files)) / (time.perf_counter() - started))
    print("Python, with the libraries imported, times real time:", spread(rates))


def relabel(folder, videos):
    """Label 200 clips, then label them again with other models on the same backbones. Each time is a whole command."""
    if not videos:
        demo.main(folder)
        videos = folder / "videos"
    models = {"ridge": {}, "ridge, changed": {"settings": {"penalty": 30}}, "had": {"method": "had"}}
    for name, options in models.items():
        avlearn.learn(videos, folder / name, features="light", **options)
    files, times = [videos / name for name in scan(videos).clips[:200]], {name: [] for name in models}
    for _ in range(3):
        forget()
        for name, own in times.items():
            own.append(seconds(lambda name=name: answers(folder / name, files, cached=True)))
    first = times.pop("ridge")
    print(f"{len(files)} clips with an empty cache, seconds:", spread(first))
    for name, own in times.items():
        ratios = [cold / warm for cold, warm in zip(first, own, strict=True)]
        print(f"Again with {name}: {spread(own)} s, which is {spread(ratios)} times as fast")


def in_one_process(folder):
    """The workflow's extraction and training, with no stores, reports or start-ups. Prints the final accuracies."""
    import torch

    from avlearn.config.methods import Training
    from avlearn.config.schema import Config
    from avlearn.datasets.indexing import build_index
    from avlearn.datasets.protocol import default_increments, memory_size, phase_classes
    from avlearn.extractors.embed import Embedder
    from avlearn.extractors.resolve import resolve
    from avlearn.methods.registry import create_learner
    from avlearn.models.clips import feature_streams
    from avlearn.teaching.model import as_clips

    os.chdir(folder)
    config = Config.parse(read_settings(Path("config.yaml")))
    dataset = config.dataset(next(iter(config.datasets)))
    index, backbones = (
        build_index(dataset.files(), None, 2),
        [resolve(c, s, folder) for s, c in dataset.features.choices()],
    )
    torch.set_num_threads(1)
    with Embedder(backbones, config.compute.weights_folder, config.compute.device, os.cpu_count()) as embedder:
        records = list(embedder.embed_videos(map(index.source, index.clips)))
    torch.set_num_threads(os.cpu_count())
    labels = sorted({clip.label for clip in index.clips})
    phases = phase_classes(dataset, labels, default_increments(dataset, len(labels))[0], 0)
    order, is_train = (
        [label for new in phases for label in new],
        torch.tensor([c.split == "train" for c in index.clips]),
    )
    clips = as_clips(records, backbones, [order.index(clip.label) for clip in index.clips], list(range(len(records))))
    streams = feature_streams({b.name: b.summary(records[0][b.id].shape[1]) for b in backbones}, any_sound=True)
    base = None
    for name in dataset.methods:
        method, settings = config.method(name, dataset)
        learner, known = create_learner(method, settings.model_dump(), streams, 0, torch.device("cpu")), 0
        shares = isinstance(settings, Training) and settings.shares_base
        for new in phases:
            first, known = 0 if learner.sees_all_clips else known, known + len(new)
            own = clips[is_train & (clips.labels >= first) & (clips.labels < known)]
            learner.learn(
                own, known, memory_size(dataset.memory, len(labels)), base if shares and not learner.phase else None
            )
            base = base or (shares and {key: value.clone() for key, value in learner.weights().items()})
            tested = clips[~is_train & (clips.labels < known)]
            accuracy = (learner.scores(tested).argmax(1) == tested.labels).double().mean()
        print(f"  {name}: {100 * accuracy:.1f}")


def overhead(folder, config, rounds):
    shutil.copy(config, folder / "config.yaml") if config else demo.main(folder)
    name, entry = next(iter(read_settings(folder / "config.yaml")["datasets"].items()))
    target = f"results/{name}_{entry['phases']}phase.json"

    def workflow():
        for made in ("store", "features", "results", ".snakemake"):
            shutil.rmtree(folder / made, ignore_errors=True)
        command = [sys.executable, "-m", "snakemake", target, "-s", avlearn.snakefile(), "-d", folder, "--cores", "all"]
        print(subprocess.run(command, check=True, capture_output=True, text=True).stdout)

    compare(
        "One process, then the workflow",
        lambda: subprocess.run([sys.executable, __file__, "one-process", "--videos", folder], check=True),
        workflow,
        rounds,
    )
    print(f"The largest process peaks at {peak_gb(resource.RUSAGE_CHILDREN):.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["predict", "relabel", "overhead", "one-process"])
    for option in ("--model", "--videos", "--config"):
        parser.add_argument(option, type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.what in ("predict", "relabel"):  # they empty it
            os.environ["AVLEARN_CACHE"] = scratch
        if arguments.what == "relabel":
            relabel(Path(scratch), arguments.videos)
        elif arguments.what == "predict":
            predict(Path(scratch), arguments.model, arguments.videos)
        elif arguments.what == "overhead":
            overhead(Path(scratch), arguments.config, arguments.rounds)
        else:
            in_one_process(arguments.videos)
