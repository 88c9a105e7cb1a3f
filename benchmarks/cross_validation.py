"""Compare methods on a dataset's training clips alone. This is how the defaults were chosen.

    python benchmarks/cross_validation.py features/kin20.zarr reference ridge 'had: {learning_rate: [3e-5, 1e-4]}'

Every combination of the listed values is tried. Each fold holds out whole groups, and has its own class order and seed.
`reference` is the textbook recipe that `ridge` has to beat.
"""

import argparse
import time
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
import yaml
from safetensors.torch import load_file
from sklearn.model_selection import ParameterGrid, StratifiedGroupKFold
from torch.nn.functional import normalize, one_hot

from avlearn.config.features import STREAMS
from avlearn.config.methods import Training
from avlearn.config.methods.registry import METHODS
from avlearn.methods.calibration import Calibration
from avlearn.methods.phases import LabelledView
from avlearn.methods.registry import create_learner
from avlearn.models.clips import feature_streams, nest
from avlearn.store import paths
from avlearn.store.view import FeatureView


class Reference:
    """Ridge regression on mean-pooled, centred, unit-length streams, with the sound weighted 0.5."""

    settings = None
    sees_all_clips = True  # which gives what its running sums would, and lets it centre on every clip so far

    def __init__(self, streams, penalty=1.0):
        self.streams, self.penalty = streams, penalty

    def rows(self, clips):
        pooled = {s: clips.features[s.name].double().mean(1) - self.centres[s] for s in self.streams}
        return torch.cat([normalize(x) * (0.5 if s.modality == "sound" else 1) for s, x in pooled.items()], 1)

    def learn(self, clips, classes, memory, base):
        self.centres = {s: clips.features[s.name].double().mean((0, 1)) for s in self.streams}
        x = self.rows(clips)
        system = x @ x.T + self.penalty * torch.eye(len(x))
        self.head = x.T @ torch.linalg.solve(system, one_hot(clips.labels, classes).double())

    def scores(self, clips):
        return self.rows(clips) @ self.head


def in_memory(view, rows):
    """`view.read` for those rows, which decompresses each stream once."""
    whole = cache(partial(view.read, rows=rows))
    return lambda name, wanted: whole(name)[np.searchsorted(rows, wanted)]


def combinations(text):
    """The method, and each combination of its settings."""
    ((method, grid),) = yaml.safe_load(text if ":" in text else f"{text}: {{}}").items()
    grid = {key: value if isinstance(value, list) and key != "streams" else [value] for key, value in grid.items()}
    return ((method, settings) for settings in ParameterGrid(grid))


def shared_base(learner, clips, classes, bases):
    """The base phase's weights, trained once a fold for all the settings that agree on it."""
    if not (isinstance(learner.settings, Training) and learner.settings.shares_base):
        return None
    settings = learner.settings.model_dump(include=set(Training.model_fields))
    if (key := (learner.seed, str(settings))) not in bases:
        plain = create_learner("finetune", settings, learner.streams, learner.seed, learner.device)
        plain.pretrained = learner.pretrained
        plain.learn(clips, classes, 0)
        bases[key] = plain.weights()
    return bases[key]


def run_fold(view, streams, method, settings, train, held, seed, arguments, bases):
    order = np.random.default_rng(seed).permutation(sorted(set(view.labels.tolist()))).tolist()
    train, held = (LabelledView(view, streams, order).read(rows) for rows in (train, held))
    if method == "reference":
        learner = Reference(streams, **settings)
    else:
        learner = create_learner(method, settings, streams, seed, torch.device("cpu"))
        for name in (stream.name for stream in streams if stream.feeds):
            tail = arguments.view.parents[1] / paths.tail(view.attrs["backbones"][name]["id"])
            learner.pretrained |= nest(name, load_file(tail))
    accuracy, known, base_classes = [], 0, arguments.base_classes or max(2, len(order) // 2)
    for classes in np.linspace(len(order), base_classes, arguments.increments + 1)[::-1].round().astype(int).tolist():
        clips = train[(train.labels >= (0 if learner.sees_all_clips else known)) & (train.labels < classes)]
        learner.learn(clips, classes, arguments.memory, None if known else shared_base(learner, clips, classes, bases))
        seen, newest, known = held[held.labels < classes], known, classes
        scores = learner.scores(seen)
        correct = 100 * (scores.argmax(1) == seen.labels).double()
        accuracy.append(correct.mean().item())
    return np.mean(accuracy), accuracy[-1], correct[seen.labels >= newest].mean().item(), scores, seen.labels


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("view", type=Path)
    parser.add_argument("methods", nargs="+", help="a name, or 'name: {setting: value or [values]}'")
    parser.add_argument("--folds", type=int, default=7)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--first", type=int, help="use only this many of the folds")
    parser.add_argument("--base-classes", type=int, help="half of the classes by default")
    parser.add_argument("--increments", type=int, default=5)
    parser.add_argument("--memory", type=int, default=40)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    view = FeatureView(arguments.view)
    rows = np.flatnonzero(view.splits == "train")
    streams = feature_streams(view.attrs["backbones"], view.column("has_sound")[rows].any())
    with warnings.catch_warnings(action="ignore"):
        folds = [
            (rows[train], rows[held])
            for repeat in range(arguments.repeats)
            for train, held in StratifiedGroupKFold(arguments.folds, shuffle=True, random_state=repeat).split(
                rows, view.labels[rows].tolist(), view.units[rows]
            )
        ][: arguments.first]
    view.read = in_memory(view, rows)

    print(f"{len(rows)} training clips, {len(folds)} folds. Log-loss is at each method's best temperature.")
    bases = {}
    for method, settings in (each for text in arguments.methods for each in combinations(text)):
        needs_activations = method in METHODS and METHODS[method][1].parse(settings).needs_activations
        used = [s for s in streams if needs_activations or not s.feeds]
        used = [s for s in used if view.attrs["backbones"][s.name]["stream"] in settings.get("streams", STREAMS)]
        started = time.perf_counter()
        runs = [
            run_fold(view, used, method, settings, *fold, seed, arguments, bases) for seed, fold in enumerate(folds)
        ]
        aia, fia, newest, scores, labels = zip(*runs, strict=True)
        calibration = Calibration()
        calibration.add(torch.cat(scores), torch.cat(labels))
        loss = (calibration.sums[0] / calibration.sums[2]).min()
        figures = f"AIA {np.mean(aia):.1f}  FIA {np.mean(fia):.1f}  newest classes {np.mean(newest):5.1f}"
        print(
            f"{figures}  log-loss {loss:.3f}  {time.perf_counter() - started:4.0f} s  {method} {settings or ''}",
            flush=True,
        )


if __name__ == "__main__":
    main()
