"""The mean of one protocol's results over a dataset's official splits, which are called folds."""

from typing import Any

import numpy as np

from avlearn.report.intervals import Estimate
from avlearn.report.metrics import plain
from avlearn.report.results import FORMAT, METRICS, collect, compare, independent_units, load_runs
from avlearn.report.summary import ACCURACIES, Results, label, number, score, span
from avlearn.report.table import Table
from avlearn.report.tuning import tuning_notes
from avlearn.store.run import Comparison
from avlearn.store.view import FeatureView
from avlearn.units import unit_numbers


def _mean(folds: list[Estimate]) -> Estimate:
    """Its rows are those of every fold, one fold after another."""
    influence, weights = (np.concatenate([getattr(fold, key) for fold in folds]) for key in ("influence", "weights"))
    return Estimate(float(np.mean([fold.value for fold in folds])), influence / len(folds), weights / len(folds))


def _units(views: list[FeatureView]) -> np.ndarray:
    """A clip that several folds test is still one sample, as HMDB51's test sets overlap."""
    ids = [clip for view in views for clip in view.column("id").tolist()]
    related = [f"{fold}:{unit}" for fold, view in enumerate(views) for unit in view.units.tolist()]
    is_tested = np.concatenate([view.splits == "test" for view in views])
    return independent_units(np.array(unit_numbers(ids, related)), is_tested)


def average(dataset: str, folds: list[tuple[FeatureView, Comparison]]) -> Results:
    runs = [load_runs(view, comparison) for view, comparison in folds]
    each = [collect(view, c, own) for (view, c), own in zip(folds, runs, strict=True)]
    kinds = {name: method for name, (method, _) in runs[0].items()}
    estimates = {
        metric: {
            name: [
                _mean([run.estimates[metric] for run in seed])
                for seed in zip(*(fold[name][1] for fold in runs), strict=True)
            ]
            for name in kinds
        }
        for metric in METRICS
    }
    intervals, verdict = compare(estimates, kinds, _units([view for view, _ in folds]))
    methods: dict[str, Any] = {
        name: {"method": method, "title": each[0]["methods"][name]["title"]}
        | {metric: plain(np.mean([seed.value for seed in estimates[metric][name]])) for metric in METRICS}
        | intervals[name]
        | {f"{metric}_by_fold": [fold["methods"][name][metric] for fold in each] for metric in METRICS}
        for name, method in kinds.items()
    }
    return {
        "format": FORMAT,
        "dataset": dataset,
        **{key: each[0][key] for key in ("phases", "classes", "backbones", "versions")},
        "folds": [{key: fold[key] for key in ("dataset", "clips")} for fold in each],
        "seeds": folds[0][1].settings["seeds"],
        "notes": list(dict.fromkeys([*(note for fold in each for note in fold["notes"]), *tuning_notes(each)])),
        "methods": methods,
        **verdict,
    }


def folds_table(results: Results) -> Table:
    rows = [
        [
            label(results, name),
            *(cell for m in METRICS for cell in (score(results, name, m), span(method[f"{m}_interval"]))),
            *(" / ".join(map(number, method[f"{m}_by_fold"])) for m in METRICS),
        ]
        for name, method in results["methods"].items()
    ]
    basis = (
        "The 95% intervals cover the test clips, and with several seeds those too. "
        "A figure is in bold only if it beats every other incremental method's, beyond chance."
    )
    return Table(
        "{dataset}: {classes[0]} base classes and {phases} increments, as a mean of its official splits".format(
            **results
        ),
        ["Method", "AIA", "AIA interval", "FIA", "FIA interval", "AIA by split", "FIA by split"],
        rows,
        [ACCURACIES, basis, *results["notes"]],
    )
