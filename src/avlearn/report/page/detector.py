"""The page's part on detecting one label."""

from typing import Any

import numpy as np

from avlearn.report.detection import about_origins, origin, validation_clips, worst_mistakes
from avlearn.report.page.parts import Cell, Column, Experiment, Grid, Mistake
from avlearn.report.page.verdict import detection_verdict
from avlearn.report.page.words import PAIRED
from avlearn.report.summary import Results, number, span
from avlearn.store.view import FeatureView

HIGHER = "0 to 1, higher is better"
ABOUT_RUNS = {
    "boaw": "Sound, as a bag of audio words",
    "boaw_sqrt": "Sound, as the square root of a bag of audio words",
    "fv": "Sound, as Fisher vectors",
    "boaw_fv": "boaw and fv, with learnt weights",
    "boaw_sqrt_fv": "boaw_sqrt and fv, with learnt weights",
    "fusion_equal": "The paper's features, with fixed weights",
    "fusion_learned": "The paper's features, with learnt weights",
    "extended_equal": "All features, with fixed weights",
    "extended_learned": "All features, with learnt weights",
}
ABOUT_POOLING = {
    "frame": "by its highest-scoring frames",
    "video": "averaged over the clip",
    "change": "by its change between frames",
    "segment": "two seconds at a time",
}


def experiment(view: FeatureView, results: Results) -> Experiment:
    runs, positive = results["runs"], results["positive"]
    differences = [
        [Cell("{first} minus {second}".format(**pair)), Cell(f"{ap['difference']:+.3f}", span(ap["interval"], 2))]
        for pair in results.get("differences", [])
        if (ap := pair["ap"])["difference"] is not None
    ]
    columns = [Column("Runs"), Column("Average precision (AP)", "above zero favours the first")]
    return Experiment(
        title=f"detecting {positive}",
        task=(
            f"Each run is a detector that ranks the test clips, and should put those labelled {positive} first. "
            "Some runs use one kind of feature, and others combine them."
        ),
        verdict=detection_verdict(results),
        scores=_scores(results),
        differences=Grid("The chosen run, compared with every other", columns, differences, [PAIRED]),
        leader=results["chosen"],
        mistakes=_mistakes(view, results),
        mistakes_note=(
            "A false alarm is another clip that it ranked high, and a miss is a clip labelled "
            f"{positive} that it ranked low."
        ),
        charts={
            "chance": results["chance"]["ap"],
            "methods": [
                {"name": name, "chosen": name == results["chosen"]} | {key: run[key] for key in ("precision", "recall")}
                for name, run in runs.items()
            ],
        },
    )


def _mistakes(view: FeatureView, results: Results) -> dict[str, list[Mistake]]:
    labels = dict(zip(view.column("clip").tolist(), view.labels.tolist(), strict=True))
    ranking, positive = results["ranking"], results["positive"]
    found = {name: run["mistakes"] for name, run in results["runs"].items() if "mistakes" in run}
    if not found:  # 0.2.0 kept the chosen run's ranking only
        found[results["chosen"]] = worst_mistakes(ranking, np.array([labels[clip] == positive for clip in ranking]))

    def described(clip: str, rank: int) -> Mistake:
        kind = "a miss" if labels[clip] == positive else "a false alarm"
        return Mistake(clip, labels[clip], f"{kind}, ranked {rank} of {len(ranking)}")

    return {name: [described(**mistake) for mistake in own] for name, own in found.items()}


def _about_run(name: str, run: dict[str, Any]) -> str:
    if name in ABOUT_RUNS:
        return ABOUT_RUNS[name] if "in_paper" in run else ""  # 0.2.0 meant other runs by these names
    pooling = name.rpartition("_")[2]
    subject = "Sound" if pooling == "segment" else "Motion" if name.startswith("flow_") else "Picture"
    return f"{subject}, {ABOUT_POOLING[pooling]}"


def _scores(results: Results) -> Grid:
    columns = [
        Column("Run"),
        Column("From", meaning="Whether the run's method is the detection paper's, or one that avlearn adds."),
        Column(
            "Average precision (AP)",
            HIGHER,
            f"Going down the ranking, at each clip labelled {results['positive']}, take the share of the clips so far "
            "that have that label. AP is the mean of those shares.",
        ),
        Column("AP with sound", HIGHER, f"AP on the {results['clips']['test_with_sound']} test clips that have sound."),
        Column("Validation AP", HIGHER, f"AP on {validation_clips(results)}. The highest decides the chosen run."),
    ]
    rows = [
        [
            Cell(name, _about_run(name, run), "chosen" * (name == results["chosen"])),
            Cell(origin(run)),
            Cell(number(run["ap"], 3), span(run["ap_interval"], 2)),
            *(Cell(number(run[key], 3)) for key in ("ap_with_sound", "val_ap")),
        ]
        for name, run in results["runs"].items()
    ]
    guessed = [Cell(number(results["chance"][key], 3)) for key in ("ap", "ap_with_sound")]
    note = "The range under a figure is its 95% interval, where the true value plausibly lies, given these test clips."
    chance = [Cell("chance", "A random order"), Cell(""), *guessed, Cell("")]
    return Grid("Scores", columns, [*rows, chance], [note, about_origins(results)])
