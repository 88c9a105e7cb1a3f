"""The page's part on classes that were learnt in phases."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from avlearn.config.methods.registry import UPPER_BOUNDS
from avlearn.phrases import counted
from avlearn.report.metrics import PhaseOutcome
from avlearn.report.page.classes import class_details
from avlearn.report.page.parts import Cell, Column, Experiment, Grid, Mistake
from avlearn.report.page.verdict import METRICS, lead, protocol_verdict, rivals
from avlearn.report.page.words import ABOUT_METHODS, PAIRED
from avlearn.report.results import load_outcome
from avlearn.report.summary import Results, label, number, span
from avlearn.report.tuning import tuning_notes
from avlearn.store.view import FeatureView

MISTAKES = 12
HIGHER = "%, higher is better"
COLUMNS = [
    Column("Method"),
    Column(METRICS["aia"], HIGHER, "The mean of the accuracies after each phase, the first included."),
    Column(METRICS["fia"], HIGHER, "The share of test clips named correctly after the last phase, among all classes."),
    Column("Top-5", HIGHER, "As FIA, but a clip counts if its class is among the method's five best guesses."),
    Column(
        "Forgetting",
        "points, lower is better",
        "How far the accuracy on an earlier phase's classes fell from its best to its last, on average.",
    ),
    Column("Training", "seconds, lower is better", "The time spent learning, over all phases."),
    Column("Kept", "MB, lower is better", "The weights, stored clips and statistics that a next phase would need."),
]


def experiment(view: FeatureView, results: Results) -> Experiment:
    methods, known = results["methods"], results["classes"]
    first_runs = next(iter(methods.values()))["runs"]
    # With `class_order: per_seed`, a class arrives in another phase on each seed, so their histories cannot be pooled.
    pooled = [k for k, run in enumerate(first_runs) if run["class_order"] == first_runs[0]["class_order"]]
    details, mistakes = [], {}
    for name, method in methods.items():
        folders = [method["runs"][k]["folder"] for k in pooled]
        runs = [[load_outcome(Path(folder, f"phase{k}")) for k in range(len(known))] for folder in folders]
        details.append(_curve(results, name) | class_details(runs))
        mistakes[name] = _worst_mistakes(view, final := runs[0][-1])
    increments = counted(results["phases"], "increment")
    return Experiment(
        title=f"{counted(known[0], 'base class')} and {increments}",
        task=(
            f"Each method learnt {counted(known[0], 'class')} first, in the base phase (phase 0), and then "
            f"{known[-1] - known[0]} more in {increments}, which are the later phases. After each phase it was tested "
            "on all the classes so far."
            if results["phases"]
            else f"Each method learnt all {known[0]} classes at once, in the base phase (phase 0), so AIA equals FIA."
        ),
        verdict=protocol_verdict(results),
        scores=_scores(results),
        differences=_differences(results),
        leader=(rivals(results, "fia") or list(methods))[0],
        mistakes=mistakes,
        mistakes_note=(
            f"These are its most confident wrong answers after the last phase, on seed {first_runs[0]['seed']}. "
            "The margin is how far the wrong class's score led the next, and compares only within one method."
        ),
        charts={
            "known": known,
            "classes": final.classes,
            "clips": np.bincount(final.labels, minlength=len(final.classes)).tolist(),
            "seeds": [first_runs[k]["seed"] for k in pooled],
            "methods": details,
        },
        curves=Grid(
            "Accuracy after each phase",
            [Column("Phase"), Column("Classes"), *(Column(name, HIGHER) for name in methods)],
            [
                [Cell(str(k)), Cell(str(count)), *(Cell(number(each["accuracy"][k])) for each in methods.values())]
                for k, count in enumerate(known)
            ],
        ),
    )


def _curve(results: Results, name: str) -> dict[str, Any]:
    method = results["methods"][name]
    seeds = np.array([run["accuracy"] for run in method["runs"]])
    return {
        "name": label(results, name),
        "dashed": method["method"] in UPPER_BOUNDS,
        "accuracy": method["accuracy"],
        "lowest": seeds.min(0).tolist(),
        "highest": seeds.max(0).tolist(),
    }


def _worst_mistakes(view: FeatureView, outcome: PhaseOutcome) -> list[Mistake]:
    wrong, names = np.flatnonzero(~outcome.correct), view.column("clip")
    return [
        Mistake(
            names[outcome.rows[k]],
            outcome.classes[outcome.labels[k]],
            f"taken for {outcome.classes[outcome.top[k, 0]]} (margin {outcome.margins[k]:.2f})",
        )
        for k in wrong[np.argsort(-outcome.margins[wrong], kind="stable")][:MISTAKES]
    ]


def _scores(results: Results) -> Grid:
    rows = [
        [
            Cell(label(results, name), ABOUT_METHODS.get(method["method"], "")),
            *(
                Cell(number(method[m]), span(method[f"{m}_interval"]), "winner" * (results["winner"][m] == name))
                for m in METRICS
            ),
            *(
                Cell(number(value))
                for value in (method["top5"][-1], method["forgetting"], method["seconds"], method["bytes_kept"] / 1e6)
            ),
        ]
        for name, method in results["methods"].items()
    ]
    seeds = len(next(iter(results["methods"].values()))["runs"])
    basis = (
        "One seed was run, so it allows for the choice of test clips only."
        if seeds == 1
        else f"It allows for the choice of test clips and for the {seeds} seeds, of which each figure is the mean."
    )
    note = f"The range under a figure is its 95% interval, where the true value plausibly lies. {basis}"
    return Grid(
        "Scores",
        COLUMNS,
        rows,
        [f"{note} A seed fixes the random choices of one training run.", *tuning_notes([results])],
    )


def _differences(results: Results) -> Grid:
    methods = results["methods"]
    rows = []
    for first, second in combinations(sorted(methods, key=lambda name: -methods[name]["fia"]), 2):
        leads = (lead(results, first, second, metric) for metric in METRICS)
        pair = Cell(f"{label(results, first)} minus {label(results, second)}")
        rows.append([pair, *(Cell(f"{each['difference']:+.1f}", span(each["interval"])) for each in leads)])
    columns = [Column(title, "points, above zero favours the first") for title in METRICS.values()]
    return Grid("Every pair of methods, compared", [Column("Methods"), *columns], rows, [PAIRED])
