"""The report claims what the results support, and no more."""

import numpy as np
import pytest
from coverage_cases import coverage, precision_difference_intervals
from test_detection import simulated_view, train_system

from avlearn.report.detection import collect, worst_mistakes
from avlearn.report.intervals import precision_difference
from avlearn.report.metrics import PhaseOutcome
from avlearn.report.page import detector
from avlearn.report.page.classes import class_details
from avlearn.report.page.render import without_folders
from avlearn.report.page.verdict import detection_verdict, protocol_verdict


def protocol(scores, intervals, winner=(None, None), seeds=3):
    """`intervals` has, for each pair of names, the interval of the first minus the second."""
    return {
        "methods": {
            name: {"method": name, "runs": [{}] * seeds, "aia": score, "fia": score}
            | dict.fromkeys(("aia_interval", "fia_interval"), (score - 5, score + 5))
            for name, score in scores.items()
        },
        "differences": [
            {"first": a, "second": b}
            | {metric: {"difference": scores[a] - scores[b], "interval": ends} for metric in ("aia", "fia")}
            for (a, b), ends in intervals.items()
        ],
        "winner": dict(zip(("aia", "fia"), winner, strict=True)),
    }


TWO, APART = {"a": 50, "b": 60}, {("a", "b"): [-14.04, -5.96]}


@pytest.mark.parametrize(
    ("results", "headline", "reason"),
    [
        (protocol(TWO, APART, "bb"), "b won on both", "10.0 points ahead of a (95% paired interval 5.9 to 14.1)."),
        (protocol(TWO, APART, (None, "b")), "b won on final accuracy. As for average accuracy, the data", "above"),
        (protocol(TWO, APART, "ab"), "a won on average accuracy, and b won on final accuracy.", "b scores 60.0%"),
        (protocol(TWO, APART, seeds=1), "cannot tell which method is best: only one seed", "another seed could"),
        (protocol(TWO, {("a", "b"): [None, None]}), "cannot tell", "Too few of the test clips"),
        (protocol({"a": 50, "b": 50}, {("a", "b"): [-9, 9]}), "cannot tell", "a and b are level at 50.0%"),
        (
            protocol(TWO | {"c": 45}, APART | {("a", "c"): [-9, 19], ("b", "c"): [-1, 31]}),
            "cannot tell",
            "Chance could explain any lead over c.",
        ),
        (protocol({"a": 50, "joint": 90}, {}), "a is the only incremental method", "a scores 50.0% (95% interval 45"),
        (protocol({"joint": 90}, {}), "No incremental method", "joint scores 90.0%"),
    ],
)
def test_a_protocols_verdict(results, headline, reason):
    verdict = protocol_verdict(results)
    assert headline in verdict.headline
    assert reason in verdict.reasons[1][1]
    assert verdict.is_sure == ("won" in verdict.headline)


@pytest.mark.parametrize(
    ("own", "other", "paired", "headline", "comparison"),
    [
        ([0.6, 0.9], 0.5, [0.1, 0.5], "a won", "0.30 ahead of b, the highest of the others (95% paired interval 0.10"),
        ([0.6, 0.9], 0.9, [-0.3, 0.1], "a beats guessing, but", "0.10 behind b"),
        ([0.3, 0.9], 0.5, [0.1, 0.5], "does not show that it beats guessing", "beats 1 of the 1"),
        ([0.3, 0.9], 0.8, [-0.2, 0.2], "The data cannot tell", "level with b"),
        ([None, None], 0.5, [None, None], "The data cannot tell", "Too few"),
    ],
)
def test_a_detectors_verdict(own, other, paired, headline, comparison):
    chosen = {"ap": 0.8, "ap_interval": own, "weights": {"a": 1}}
    differences = {"b": {"difference": 0.8 - other, "interval": paired}, "same": {"difference": 0, "interval": [-1, 1]}}
    verdict = detection_verdict(
        {
            "chosen": "a",
            "validation": "val",
            "chance": {"ap": 0.4},
            "runs": {"a": chosen, "b": {"ap": other, "weights": {"b": 1}}, "same": chosen},
            "differences": [{"first": "a", "second": name, "ap": ap} for name, ap in differences.items()],
        }
    )
    assert headline in verdict.headline
    assert comparison in verdict.reasons[-1][1]
    assert verdict.is_sure == (headline == "a won")


@pytest.mark.parametrize("design", ["80 clips", "12 unequal units"])
@pytest.mark.parametrize("precisions", [(0.5, 0.5), (0.8, 0.5)])
def test_the_interval_of_a_difference_in_average_precision_holds_the_truth(design, precisions):
    assert coverage(precision_difference_intervals(design, precisions, 200), precisions[0] - precisions[1]) >= 0.93


def test_a_perfect_ranking_beats_a_reversed_one_and_not_itself():
    rows = np.arange(60)
    assert precision_difference(rows, rows[::-1], rows < 20, rows)["interval"][0] > 0.4
    low, high = precision_difference(rows, rows, rows < 20, rows)["interval"]
    assert low == -high < 0
    assert np.isnan(precision_difference(rows, rows, rows < 0, rows)["difference"])


def test_a_rankings_mistakes_are_the_clips_that_are_out_of_order():
    found = worst_mistakes(list("abcdef"), np.array([1, 0, 1, 0, 1, 0], bool))
    assert [(each["clip"], each["rank"]) for each in found] == [("b", 2), ("d", 4), ("e", 5), ("c", 3)]
    assert worst_mistakes(list("ab"), np.array([True, False])) == worst_mistakes(["a"], np.array([False])) == []


def test_every_detector_is_compared_with_the_chosen_one_and_has_its_own_mistakes(tmp_path):
    results = collect(train_system(view := simulated_view(tmp_path)), "")
    scores = {name: run["ap"] for name, run in results["runs"].items()}
    leads = {name: scores[results["chosen"]] - ap for name, ap in scores.items() if name != results["chosen"]}
    found = {pair["second"]: pair["ap"]["difference"] for pair in results["differences"]}
    assert found == pytest.approx(leads, abs=2e-4)
    mistakes = detector.experiment(view, results).mistakes
    assert {name: bool(own) for name, own in mistakes.items()} == {name: ap < 1 for name, ap in scores.items()}


def test_a_class_loses_its_best_earlier_accuracy_minus_its_last_and_seeds_are_pooled():
    def phase(classes, labels, said):
        return PhaseOutcome(list(classes), np.arange(len(labels)), np.array(labels), np.array(said)[:, None])

    start = [phase("ab", [0, 0], [0, 0]), phase("abc", [0, 0, 2], [2, 2, 2])]  # b has no test clip
    endings = [phase("abcd", [0, 0, 2, 3], said) for said in ([0, 3, 2, 3], [3, 3, 2, 3])]
    assert class_details([[*start, ending] for ending in endings]) == {
        "history": [[100, 0, 25], [None] * 3, [None, 100, 100], [None, None, 100]],
        "lost": [75, None, 0, None],
        "fell": [1, None, None, None],
        "answers": [[0, 0, 1], [0, 3, 3], [2, 2, 2], [3, 3, 2]],
    }


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/home/Jo Doe/My Videos/a.mp4#t=1,2", "…/a.mp4#t=1,2"),
        ("/home/jo.doe/a.mp4; /mnt/b.mp4", "…/a.mp4; …/b.mp4"),
        ("it repeats /data/a.mp4 and train/b.mp4", "it repeats …/a.mp4 and train/b.mp4"),
        ('["/data/x/classes.txt"]', '["…/classes.txt"]'),
        *((text, text) for text in ("train/a/1.mp4", "</b> and </i>", "up / down / left", "timm/resnet18")),
    ],
)
def test_absolute_paths_lose_their_folders(text, shown):
    assert without_folders(text) == shown
