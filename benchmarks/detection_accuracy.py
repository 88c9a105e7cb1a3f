"""Average the detection results of several splits, beside a plain linear SVM on the same splits.

    python benchmarks/detection_accuracy.py WORKDIR fights0 fights1 fights2 fights3 fights4

The plain SVM reads the first picture backbone's mean-pooled features. It is given its best
scaling and C on the test clips, which favours it.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import xarray
from sklearn.metrics import average_precision_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import LinearSVC
from tabulate import tabulate

SCALINGS = {"unit length": Normalizer, "standardised": StandardScaler}


def plain_svms(store, positive):
    name = next(name for name, backbone in store.backbones.items() if backbone["modality"] == "picture")
    pooled = np.add.reduceat(store[name].values.astype(float), store[f"{name}_offset"].values)
    pooled /= store[f"{name}_steps"].values[:, None]
    labels, test = store.label.values == positive, store.split.values == "test"
    for scaling, scaler in SCALINGS.items():
        for cost in (0.001, 0.01, 0.1, 1, 10):
            svm = make_pipeline(scaler(), LinearSVC(C=cost, max_iter=20_000)).fit(pooled[~test], labels[~test])
            scores, heard = svm.decision_function(pooled), test & store.has_sound.values
            yield (
                f"plain SVM, {scaling}, C = {cost}",
                [average_precision_score(labels[k], scores[k]) for k in (test, heard)],
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workdir", type=Path)
    parser.add_argument("datasets", nargs="+")
    arguments = parser.parse_args()
    figures, plain, chosen = defaultdict(list), defaultdict(list), Counter()
    for dataset in arguments.datasets:
        results = json.loads((arguments.workdir / f"results/{dataset}_detection.json").read_text())
        chosen[results["chosen"]] += 1
        for name, run in (
            results["runs"] | {"chosen": results["runs"][results["chosen"]], "chance": results["chance"]}
        ).items():
            figures[name].append([run["ap"], run["ap_with_sound"]])
        for name, pair in plain_svms(
            xarray.open_zarr(arguments.workdir / f"features/{dataset}.zarr"), results["positive"]
        ):
            plain[name].append(pair)
    best = max(plain, key=lambda name: np.mean(plain[name], axis=0)[0])
    rows = [
        [name, *np.nanmean(np.array(pairs, float), axis=0), " ".join(f"{ap:.2f}" for ap, _ in pairs)]
        for name, pairs in (figures | {best: plain[best]}).items()
    ]
    print(tabulate(rows, ["Run", "AP", "AP with sound", "By split"], floatfmt=".3f"))
    print("Chosen:", dict(chosen))


if __name__ == "__main__":
    main()
