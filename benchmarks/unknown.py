"""How well a model tells its classes from the others of a dataset, over random draws of the classes that it knows.

    python benchmarks/unknown.py DATA --known 10 3          # on folds of the training clips
    python benchmarks/unknown.py DATA --known 10 3 --test   # taught the training clips, and measured on the test clips

With `--background`, it is also taught the clips of half of the other classes as background, and the classes that are
left are the unknown ones.
"""

import argparse
import csv
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import yaml
from sklearn.model_selection import StratifiedGroupKFold

import avlearn
from avlearn.datasets.listing import files_at, list_dataset

FOLDS = 7


def write_table(file, root, clips):
    with file.open("w", newline="") as opened:
        rows = ([root / clip.path, clip.label, clip.group] for clip in clips)
        csv.writer(opened).writerows([["path", "label", "group"], *rows])
    return file


def divided(clips, draw, on_test):
    if on_test:
        return ([clip for clip in clips if clip.split == split] for split in ("train", "test"))
    clips = [clip for clip in clips if clip.split == "train"]
    labels, groups = [clip.label for clip in clips], [clip.group or clip.path for clip in clips]
    with warnings.catch_warnings(action="ignore"):
        folds = StratifiedGroupKFold(FOLDS, shuffle=True, random_state=draw // FOLDS).split(labels, labels, groups)
        return ([clips[row] for row in rows] for rows in list(folds)[draw % FOLDS])


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--known", type=int, nargs="+", required=True)
    parser.add_argument("--draws", type=int, default=14)
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--background", action="store_true")
    parser.add_argument("--features", type=yaml.safe_load)
    parser.add_argument("--method")
    arguments = parser.parse_args()
    logging.disable(logging.INFO)
    clips, root = list_dataset(files := files_at(arguments.data)).clips, files.folder.absolute()
    for count in arguments.known:
        figures = {}
        for draw in range(arguments.draws):
            order = np.random.default_rng(draw).permutation(sorted({clip.label for clip in clips})).tolist()
            known, other = order[:count], order[count::2] if arguments.background else []
            train, test = divided(clips, draw, arguments.test)
            taught = write_table(folder / "taught.csv", root, (clip for clip in train if clip.label in known))
            tested = write_table(folder / "tested.csv", root, (clip for clip in test if clip.label not in other))
            models = {"": avlearn.learn(taught, features=arguments.features, method=arguments.method)}
            if other:
                background = write_table(folder / "other.csv", root, (clip for clip in train if clip.label in other))
                models[", with background"] = avlearn.learn(background=background, start_from=models[""])
            for title, model in models.items():
                own = avlearn.evaluate(model, tested)["unknown"]
                figures.setdefault(title, []).append([own["roc_area"], own["kept"], own["rejected"]])
        for title, rows in figures.items():
            area, kept, rejected = np.mean(rows, axis=0)
            print(f"{count} known{title}: ROC area {area:.3f}, {kept:.1f}% kept, {rejected:.1f}% rejected", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
