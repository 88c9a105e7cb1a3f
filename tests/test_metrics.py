import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import accuracy_score, recall_score, top_k_accuracy_score

from avlearn.report.intervals import Estimate, interval, paired_difference, winner
from avlearn.report.metrics import PhaseOutcome, mean_accuracy, mean_over_runs, plain, run_metrics


def outcome(classes, labels, predicted):
    return PhaseOutcome(
        list("abcdefgh"[:classes]), np.arange(len(labels)), np.array(labels), np.array(predicted)[:, None]
    )


def test_metrics_of_a_worked_example():
    metrics = plain(
        run_metrics(
            [
                outcome(2, [0, 0, 1, 1], [0, 0, 1, 0]),
                outcome(3, [0, 0, 1, 1, 2], [0, 0, 1, 1, 2]),
                outcome(4, [0, 0, 1, 1, 2, 3, 3, 3], [0, 3, 3, 3, 2, 3, 3, 0]),
            ]
        )
    )
    assert (metrics["accuracy"], metrics["aia"], metrics["fia"]) == ([75, 100, 50], 75, 50)
    assert metrics["accuracy_matrix"] == [[75, None, None], [100, 100, None], [25, 100, 66.67]]
    assert metrics["forgetting"] == (75 + 0) / 2
    assert (metrics["old_accuracy"], metrics["new_accuracy"]) == ([None, 100, 40], [75, 100, 66.67])


def test_metrics_match_scikit_learn():
    random = np.random.default_rng(0)
    labels, scores = random.integers(8, size=200), random.normal(size=(200, 8))
    metrics = run_metrics([PhaseOutcome(list("abcdefgh"), np.arange(200), labels, np.argsort(-scores)[:, :5])])
    assert metrics["fia"] == pytest.approx(100 * accuracy_score(labels, scores.argmax(1)))
    assert metrics["top5"] == pytest.approx([100 * top_k_accuracy_score(labels, scores, k=5)])
    assert list(metrics["class_accuracy"].values()) == pytest.approx(
        100 * recall_score(labels, scores.argmax(1), average=None)
    )


def test_means_over_runs_leave_out_what_was_not_measured():
    runs = [{"a": [1, np.nan, np.nan], "b": {"x": 1, "y": 5}}, {"a": [3, 4, np.nan], "b": {"y": 7, "x": 2}}]
    assert plain(mean_over_runs(runs)) == {"a": [2, 4, None], "b": {"x": 1.5, "y": 6}}


def estimates(correct):
    """[seeds, clips] of right and wrong."""
    return [mean_accuracy([outcome(2, np.ones(len(row), int), row.astype(int))], len(row)) for row in correct]


def test_with_one_source_of_variance_the_interval_is_students():
    correct = np.random.default_rng(0).random((1, 60)) < 0.7
    assert interval(estimates(correct), np.arange(60)) == pytest.approx(
        stats.ttest_1samp(100.0 * correct[0], 0).confidence_interval()
    )
    seeds = [Estimate(value, np.zeros(60)) for value in (50, 54, 61)]
    assert interval(seeds, np.arange(60)) == pytest.approx(stats.ttest_1samp([50, 54, 61], 0).confidence_interval())


def test_intervals_cover_the_truth_when_seeds_and_groups_of_clips_vary():
    random, units = np.random.default_rng(1), np.arange(120) // 3
    covered = 0
    for _ in range(300):
        ability = random.normal(0, 0.2, (3, 1)) + random.normal(0, 1, 40)[units] + random.normal(0, 0.5, (3, 120))
        low, high = interval(estimates(ability > 0), units)
        covered += low <= 50 <= high
    assert 0.93 <= covered / 300 <= 0.995


def test_a_winner_needs_a_real_paired_difference():
    random, units = np.random.default_rng(2), np.arange(200)
    difficulty = random.normal(size=200)

    def method(skill, seeds=3):
        return estimates(skill + random.normal(0, 0.1, (seeds, 200)) > difficulty)

    assert sum(winner({name: method(0) for name in "abc"}, units) is not None for _ in range(100)) <= 5
    better, worse = method(0.25), method(0)
    assert interval(better, units)[0] < interval(worse, units)[1]  # only pairing can tell them apart
    assert winner({"worse": worse, "better": better}, units) == "better"
    assert paired_difference(worse, better, units)["interval"][1] < 0
    assert winner({"worse": method(0, 1), "better": method(2, 1)}, units) is None
