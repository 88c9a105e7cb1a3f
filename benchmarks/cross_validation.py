"""Compare methods on a dataset's training clips alone. This is how the defaults were chosen.

    python benchmarks/cross_validation.py features/kin20.zarr reference ridge 'had: {learning_rate: 1e-4}'

Each fold has its own class order and seed. `reference` is the textbook recipe that `ridge` has to beat.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import torch
import yaml
from safetensors.torch import load_file
from sklearn.model_selection import StratifiedGroupKFold
from torch.nn.functional import normalize, one_hot

from avlearn.config.features import STREAMS
from avlearn.config.methods.registry import METHODS
from avlearn.methods.calibration import Calibration
from avlearn.methods.phases import LabelledView
from avlearn.methods.registry import create_learner
from avlearn.models.clips import feature_streams, nest
from avlearn.store import paths
from avlearn.store.view import FeatureView


class Reference:
    """Ridge regression on mean-pooled, centred, unit-length streams, with the sound weighted 0.5."""

    sees_all_clips = True  # which gives what its running sums would, and lets it centre on every clip so far

    def __init__(self, streams, penalty=1.0):
        self.streams, self.penalty = streams, penalty

    def rows(self, clips):
        pooled = {s: clips.features[s.name].double().mean(1) - self.centres[s] for s in self.streams}
        return torch.cat([normalize(x) * (0.5 if s.modality == "sound" else 1) for s, x in pooled.items()], 1)

    def learn(self, clips, classes, memory):
        self.centres = {s: clips.features[s.name].double().mean((0, 1)) for s in self.streams}
        x = self.rows(clips)
        system = x @ x.T + self.penalty * torch.eye(len(x))
        self.head = x.T @ torch.linalg.solve(system, one_hot(clips.labels, classes).double())

    def scores(self, clips):
        return self.rows(clips) @ self.head


def run_fold(view, streams, method, settings, train, held, seed, arguments):
    order = np.random.default_rng(seed).permutation(sorted(set(view.labels.tolist()))).tolist()
    train, held = (LabelledView(view, streams, order).read(rows) for rows in (train, held))
    if method == "reference":
        learner = Reference(streams, **settings)
    else:
        learner = create_learner(method, settings, streams, seed, torch.device("cpu"))
        for name in (stream.name for stream in streams if stream.feeds):
            tail = arguments.view.parents[1] / paths.tail(view.attrs["backbones"][name]["id"])
            learner.pretrained |= nest(name, load_file(tail))
    accuracy, known = [], 0
    for classes in (
        np.linspace(len(order), max(2, len(order) // 2), arguments.increments + 1)[::-1].round().astype(int).tolist()
    ):
        first = 0 if learner.sees_all_clips else known
        learner.learn(train[(train.labels >= first) & (train.labels < classes)], classes, arguments.memory)
        seen, known = held[held.labels < classes], classes
        scores = learner.scores(seen)
        accuracy.append(100 * (scores.argmax(1) == seen.labels).double().mean().item())
    return np.mean(accuracy), accuracy[-1], scores, seen.labels


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("view", type=Path)
    parser.add_argument("methods", nargs="+", help="a name, or 'name: {setting: value}'")
    parser.add_argument("--folds", type=int, default=7)
    parser.add_argument("--repeats", type=int, default=5)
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
        ]

    print(f"{len(rows)} training clips, {len(folds)} folds. Log-loss is at each method's best temperature.")
    for text in arguments.methods:
        ((method, settings),) = yaml.safe_load(text if ":" in text else f"{text}: {{}}").items()
        used = [s for s in streams if not s.feeds or (method in METHODS and METHODS[method][1].needs_activations)]
        used = [s for s in used if view.attrs["backbones"][s.name]["stream"] in settings.get("streams", STREAMS)]
        runs = [run_fold(view, used, method, settings, *fold, seed, arguments) for seed, fold in enumerate(folds)]
        aia, fia, scores, labels = zip(*runs, strict=True)
        calibration = Calibration()
        calibration.add(torch.cat(scores), torch.cat(labels))
        loss = (calibration.sums[0] / calibration.sums[2]).min()
        print(f"{text:45} AIA {np.mean(aia):.1f}  FIA {np.mean(fia):.1f}  log-loss {loss:.3f}", flush=True)


if __name__ == "__main__":
    main()
