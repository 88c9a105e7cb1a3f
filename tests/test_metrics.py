import numpy as np
import pytest
from sklearn.metrics import accuracy_score, recall_score, top_k_accuracy_score

from avlearn.report.metrics import PhaseOutcome, mean_over_runs, plain, run_metrics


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
