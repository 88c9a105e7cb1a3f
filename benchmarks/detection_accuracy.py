"""Measure detection by nested cross-validation, beside a plain linear SVM.

    python benchmarks/detection_accuracy.py WORKDIR CLIPS.csv fight strong_motion light_motion strong light

The workflow extracts each set of features into WORKDIR, once. The clips are then divided into outer folds that keep
related clips together. Each fold is scored by detectors that were trained on the other folds, where the run, its
weights, C and the set of features were also chosen. Average precision (AP) is that of one ranking of all the clips.
The plain SVM reads a picture backbone's mean features. Its backbone, scaling and C are chosen in the same way.
"""

import argparse
import contextlib
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import yaml
from nested_detection import best, outer_folds, plain_svms, pooled_ranking, runs_of, tested_on, trained_system
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from avlearn.config.detection import Detection
from avlearn.detection.cues import cues_of
from avlearn.detection.ranking import average_precision, interval
from avlearn.report.intervals import precision_difference
from avlearn.report.summary import span
from avlearn.store import paths
from avlearn.store.plan_file import saved_plan
from avlearn.store.view import FeatureView

SNAKEFILE = Path(__file__).resolve().parents[1] / "Snakefile"
CHOSEN, PAPERS, PLAIN = "the chosen run", "the paper's chosen run", "plain SVM"


def extracted(workdir, table, positive, features, cores):
    """The store and the backbones of each set of features. A set is a preset, or `<stream>=<backbone>`."""
    clips = {"root": str(table.resolve().parent), "table": table.name, "positive": positive}
    names = {text: text.rpartition("/")[2].replace("=", "_") for text in features}
    datasets = {names[text]: clips | {"features": dict([text.split("=")]) if "=" in text else text} for text in names}
    workdir.mkdir(parents=True, exist_ok=True)
    with contextlib.chdir(workdir):
        Path("config.yaml").write_text(yaml.safe_dump({"datasets": datasets}))
        stores = {name: paths.view("features", name) for name in datasets}
        for store in stores.values():  # one by one, so that a backbone in two sets runs once
            subprocess.run([sys.executable, "-m", "snakemake", "-s", SNAKEFILE, store, "--cores", cores], check=True)
        return {name: (FeatureView(store.resolve()), saved_plan(name).backbones) for name, store in stores.items()}


def fold_candidates(stores, rows, positive, seed):
    """One outer fold's detector for each line of the table, by its features and its title."""
    lines, vocabularies, trained, plain = {}, {}, {}, {}
    for features, (whole, backbones) in stores.items():
        view, cues = tested_on(whole, rows), [cue for backbone in backbones for cue in cues_of(backbone)]
        system = trained_system(view, cues, positive, Detection(), seed, vocabularies, trained)
        runs = runs_of(system)
        pictures = [backbone.name for backbone in backbones if backbone.modality == "picture"]
        for name in (name for name in pictures if name not in plain):
            means = [steps.mean(0, dtype=float) for steps in view.timelines(name, np.arange(len(view.labels)))]
            plain[name] = best(plain_svms(view, name, np.array(means), positive, seed))
        choices = {
            CHOSEN: runs[system.chosen],
            PAPERS: best(run for name, run in runs.items() if system.runs[name].in_paper),
        } | ({PLAIN: best(plain[name] for name in pictures)} if pictures else {})
        lines |= {(features, title): each for title, each in (runs | choices).items()}
    for title in (CHOSEN, PAPERS, PLAIN):
        rivals = [each._replace(name=f"{key[0]}: {each.name}") for key, each in lines.items() if key[1] == title]
        lines |= {("any", title): best(rivals)} if rivals else {}
    return lines


def report(view, positive, folds, lines):
    truth, heard = view.labels == positive, view.column("has_sound")
    rankings, rows = {key: pooled_ranking(view, folds, own) for key, own in lines.items()}, []
    for (features, title), order in rankings.items():
        ends, by_fold = interval(truth[order], view.units[order]), [order[np.isin(order, own)] for own in folds]
        figures = [average_precision(truth[order]), span(ends, 2), average_precision(truth[order[heard[order]]])]
        each = " ".join(f"{average_precision(truth[own]):.2f}" for own in by_fold)
        rows.append([features, title, *figures, np.mean([own.validation_ap for own in lines[features, title]]), each])
    rows.append(["", "chance", truth.mean(), "", truth[heard].mean()])
    header = ["Features", "Run", "AP", "95% interval", "AP with sound", "Validation AP", "AP by fold"]
    print(tabulate(rows, header, floatfmt=".3f"))
    for features, rival in (key for key in rankings if key[1] in (PAPERS, PLAIN)):
        lead = precision_difference(rankings[features, CHOSEN], rankings[features, rival], truth, view.units)
        print(f"{features}: {CHOSEN} minus {rival} is {lead['difference']:+.3f} ({span(lead['interval'], 2)})")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workdir", type=Path)
    parser.add_argument("table", type=Path, help="a clip table; any splits in it are ignored")
    parser.add_argument("positive", help="the label to detect")
    parser.add_argument("features", nargs="+", help="presets, or single backbones such as image=timm/vgg16.tv_in1k")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cores", default="all", help="for extraction")
    parser.add_argument(
        "--validation-only", action="store_true", help="show only the first fold's inner figures, for design work"
    )
    arguments = parser.parse_args()
    positive, seed = arguments.positive, arguments.seed
    stores = extracted(arguments.workdir, arguments.table, positive, arguments.features, arguments.cores)
    view, lines = next(iter(stores.values()))[0], defaultdict(list)
    if any(other.column("id").tolist() != view.column("id").tolist() for other, _ in stores.values()):
        parser.error("some clips could be read for one set of features and not for another")
    folds = outer_folds(view, positive, arguments.folds, seed)
    print(f"{len(view.labels)} clips in {len(set(view.units))} units; folds of {[len(rows) for rows in folds]}")
    for number, rows in enumerate(folds, 1):
        with threadpool_limits(1):
            found = fold_candidates(stores, rows, positive, seed)
        if arguments.validation_only:
            print(tabulate([[*key, each.name, each.validation_ap] for key, each in found.items()], floatfmt=".3f"))
            return
        for key, each in found.items():
            lines[key].append(each)
        print(f"Fold {number} chose", "; ".join(each.name for key, each in found.items() if key[0] == "any"))
    # A run is left out of a fold whose training clips with sound have one label.
    report(view, positive, folds, {key: own for key, own in lines.items() if len(own) == len(folds)})


if __name__ == "__main__":
    main()
