"""What the classes' names add to `ridge`, in repeated cross-validation on a dataset's training clips.

    python benchmarks/names_accuracy.py DATA [--features balanced]

DATA is what `avlearn learn` takes, and its features are kept in the user's cache. Each fold holds out whole groups.
The few clips of a class come from different groups.
"""

import argparse
import copy
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import yaml
from sklearn.model_selection import StratifiedGroupKFold
from tabulate import tabulate

from avlearn.config.schema import Compute
from avlearn.datasets.splits import clip_units
from avlearn.extraction.cached import CachedExtraction
from avlearn.methods.calibration import Calibration
from avlearn.methods.registry import create_learner
from avlearn.methods.ridge import Ridge
from avlearn.models.clips import Clips, feature_streams
from avlearn.teaching.choices import Choices
from avlearn.teaching.lesson import Lesson, Material
from avlearn.teaching.model import as_clips
from avlearn.teaching.naming import updated_names

BINS = 10


def training_clips(data, features):
    """With their streams, and names for a learner: the true ones, and numbers."""
    compute = Compute()
    backbones = Choices(None, features, None, None, None).for_new_model(compute)[2]
    with CachedExtraction(compute, None) as extraction:
        lesson = Lesson(Material(data, {}, []), extraction, [], {})
        records, labels = lesson.read(backbones, {}, "auto"), sorted(lesson.labels)
    clips = as_clips(records, backbones, [labels.index(clip.label) for clip in lesson.clips], clip_units(lesson.clips))
    streams = feature_streams({b.name: b.summary(records[0][b.id].shape[1]) for b in backbones}, any_sound=True)
    numbers = [f"class{number}" for number in range(len(labels))]
    return (
        clips,
        streams,
        *(updated_names({}, [], backbones, own, own, {}, compute.weights_folder) for own in (labels, numbers)),
    )


def few(clips, count, random):
    if count == "all":
        return clips
    shuffled, rows = random.permutation(len(clips)), []
    for label in clips.labels.unique():
        own = shuffled[clips.labels[shuffled] == label]
        rows += own[np.sort(np.unique(clips.groups[own], return_index=True)[1])[:count]].tolist()
    return clips[torch.tensor(rows)]


def with_rows(names, rows, source):
    """Class k is called as `source` calls class rows[k]."""
    return {key: source[key][rows] if key.endswith(".names") else value for key, value in names.items()}


def renamed(learner, names, classes):
    """The same clips' sums under other names, as after `learn --describe`."""
    (twin := copy.copy(learner)).names = names
    twin.learn(Clips.none(), classes, 0)
    return twin


def calibration_error(confidence, right):
    """The mean gap between the highest probability and the share of such answers that are right, in points."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return 100 * np.abs(np.bincount(bins, confidence - right)).sum() / len(right)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--features", type=yaml.safe_load)
    parser.add_argument("--folds", type=int, default=7)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    clips, streams, names, numbers = training_clips(arguments.data, arguments.features)
    classes, random = int(clips.labels.max()) + 1, np.random.default_rng(0)
    right, sure = defaultdict(list), defaultdict(list)

    def taught(own):
        learner, calibration = create_learner("ridge_names", {}, streams, 0, torch.device("cpu")), Calibration()
        learner.names = names
        calibration.teach(learner, own, classes, 0) if len(own) else learner.learn(own, classes, 0)
        return learner, calibration

    def note(key, scores, held, rows=slice(None)):
        right[key] += (scores.argmax(1) == held.labels)[rows].tolist()
        sure[key] += scores.amax(1)[rows].tolist()

    def probabilities(learner, calibration, held):
        return calibration.probabilities(learner.scores(held), learner)

    for repeat in range(arguments.repeats):
        with warnings.catch_warnings(action="ignore"):
            folds = StratifiedGroupKFold(arguments.folds, shuffle=True, random_state=repeat)
            folds = list(folds.split(clips.labels, clips.labels, clips.groups))
        for train, held in ([clips[torch.from_numpy(rows)] for rows in fold] for fold in folds):
            by_name = probabilities(*taught(Clips.none()), held)
            for count in (1, 3, "all"):
                learner, calibration = taught(own := few(train, count, random))
                order = random.permutation(classes)
                shuffled = with_rows(names, np.roll(order, 1)[np.argsort(order)], names)  # none keeps its own
                note(("Names alone", count), by_name, held)
                note(("Clips alone", count), Ridge.scores(learner, held), held)
                note(("Names and clips", count), probabilities(learner, calibration, held), held)
                note(("Shuffled names and clips", count), renamed(learner, shuffled, classes).scores(held), held)
                note(("Numbers and clips", count), renamed(learner, numbers, classes).scores(held), held)

                half = torch.from_numpy(random.permutation(classes)[: classes // 2])
                mixed = probabilities(*taught(own[torch.isin(own.labels, half)]), held)
                note(("Half with clips", count), mixed, held)
                for title, rows in (("with", inside := torch.isin(held.labels, half)), ("without", ~inside)):
                    note((f"The half {title} clips", count), mixed, held, rows)
                    note((f"The half {title} clips, by names alone", count), by_name, held, rows)

    print(f"{len(clips)} training clips of {classes} classes, {arguments.repeats} × {arguments.folds} folds")
    titles, counts = dict.fromkeys(title for title, _ in right), (1, 3, "all")
    rows = [[title, *(100 * np.mean(right[title, count]) for count in counts)] for title in titles]
    for title in ("Names alone", "Names and clips", "Half with clips"):
        errors = (calibration_error(np.array(sure[title, count]), np.array(right[title, count])) for count in counts)
        rows.append([f"Calibration error: {title.lower()}", *errors])
    print(tabulate(rows, ["Clips a class", *counts], floatfmt=".1f"))


if __name__ == "__main__":
    main()
