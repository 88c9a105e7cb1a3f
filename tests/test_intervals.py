"""Intervals against SciPy's and the literature's, and their coverage in simulations."""

from types import SimpleNamespace

import numpy as np
import pytest
from coverage_cases import (
    DESIGNS,
    accuracy_intervals,
    coverage,
    difference_intervals,
    estimates,
    precision_intervals,
)
from scipy import stats
from sklearn.metrics import average_precision_score

from avlearn.detection import ranking
from avlearn.report.intervals import Estimate, interval, paired_difference, winner
from avlearn.report.results import SavedRun, collect
from avlearn.report.summary import span
from avlearn.store.run import Comparison
from avlearn.studies import tables

TRIALS = 200
LEAST_COVERAGE = 0.9  # three standard errors under 95%, at that many trials


def first_right(right, clips, seeds=1, copies=1):
    return estimates(np.tile((np.arange(clips) < right).repeat(copies), (seeds, 1)))


def exact(right, clips):
    return np.array(stats.binomtest(right, clips).proportion_ci(method="exact"))


@pytest.mark.parametrize(("right", "clips"), [(12, 12), (0, 12), (11, 12), (1, 2), (3, 3), (50, 80), (999, 1000)])
@pytest.mark.parametrize(("seeds", "copies"), [(1, 1), (1, 3), (3, 1)])
def test_accuracy_has_the_exact_interval_whatever_the_copies_of_clips_or_runs(right, clips, seeds, copies):
    runs = first_right(right, clips, seeds, copies)
    assert interval(runs, np.arange(clips).repeat(copies)) == pytest.approx(100 * exact(right, clips))


def test_phases_that_test_the_same_clips_again_add_no_certainty():
    low, high = interval(estimates(np.ones((1, 12), bool), phases=4), np.arange(12))
    assert (100 * exact(6, 6)[0] < low < 100 * exact(12, 12)[0], high) == (True, 100)


def test_the_ends_hold_the_accuracy_and_the_first_mistakes_lower_them():
    units = np.arange(12).repeat(10)
    ends = np.array([interval(first_right(right, 120), units) for right in range(121)])
    assert (np.diff(ends[[0, 1, 2, 3, -4, -3, -2, -1]], axis=0) > 0).all()
    assert ((ends[:, 0] <= np.arange(121) / 1.2) & (np.arange(121) / 1.2 <= ends[:, 1] + 1e-9)).all()
    assert (ends.min(), ends.max()) == (0, 100)


def test_many_units_in_the_middle_give_students_intervals():
    random, units = np.random.default_rng(0), np.arange(1000).repeat(3)
    first, second = random.normal(size=1000)[units] + random.normal(size=(2, 1, 3000)) > -0.5

    def students(by_clip):
        return pytest.approx(stats.ttest_1samp(by_clip.reshape(-1, 3).mean(1), 0).confidence_interval(), abs=0.1)

    assert interval(estimates(first), units) == students(100.0 * first)
    paired = paired_difference(estimates(first), estimates(second), units)
    assert paired["interval"] == students(100.0 * first - 100.0 * second)


def test_where_only_the_seeds_vary_the_interval_is_students():
    clips, values = 100_000, [50, 54, 61]
    seeds = [Estimate(value, np.zeros(clips), np.full(clips, 1 / clips)) for value in values]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert interval(seeds, np.arange(clips)) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("wins", "losses", "clips"), [(0, 0, 12), (3, 1, 12), (0, 9, 80), (40, 25, 500)])
def test_a_difference_has_bonett_and_prices_interval(wins, losses, clips):
    first, second = first_right(clips - losses, clips, copies=3), estimates(np.arange(3 * clips)[None] >= 3 * wins)
    won, lost = (wins + 1) / (clips + 2), (losses + 1) / (clips + 2)
    error = np.sqrt((won + lost - (won - lost) ** 2) / (clips + 2))
    paired = paired_difference(first, second, np.arange(clips).repeat(3))
    assert paired["difference"] == pytest.approx(100 * (wins - losses) / clips)
    assert paired["interval"] == pytest.approx(100 * np.array(stats.t.interval(0.95, clips - 1, won - lost, error)))


@pytest.mark.parametrize("wins", range(2, 9))
@pytest.mark.parametrize(("ties", "copies"), [(0, 1), (0, 20), (20, 1)])
def test_an_unbeaten_method_wins_when_the_sign_test_says_so(wins, ties, copies):
    clips = wins + ties
    methods = {"worse": first_right(ties, clips, 2, copies), "better": first_right(clips, clips, 2, copies)}
    is_sure = stats.binomtest(wins, wins).pvalue < 0.05
    assert winner(methods, np.arange(clips).repeat(copies)) == ("better" if is_sure else None)


def test_three_large_units_among_many_small_ones_make_no_winner():
    units = np.repeat(np.arange(303), [1] * 300 + [100] * 3)
    assert winner({"worse": first_right(300, 600, 2), "better": first_right(600, 600, 2)}, units) is None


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


def test_an_items_influence_on_average_precision_is_the_slope_of_scikit_learns():
    relevant, step = np.random.default_rng(0).random(30) < np.linspace(0.8, 0.1, 30), 1e-6
    moved = [average_precision_score(relevant, -np.arange(30), sample_weight=1 + step * item) for item in np.eye(30)]
    slopes = (np.array(moved) - average_precision_score(relevant, -np.arange(30))) / step
    assert ranking.influence(relevant) == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize("copies", [1, 3])
def test_a_perfect_ranking_is_as_sure_as_its_positive_units_are_many(copies):
    units = np.arange(12).repeat(copies)
    assert ranking.interval(units < 4, units) == pytest.approx(exact(4, 4))


def test_a_perfect_ranking_is_unsure_if_the_negatives_are_of_two_units():
    units = np.repeat(np.arange(102), [1] * 100 + [50] * 2)
    assert ranking.interval(units < 100, units)[0] < 0.5


def test_a_long_ranking_has_about_the_bootstraps_interval():
    random = np.random.default_rng(0)
    truth = random.random(1500) < 0.4
    relevant = truth[np.argsort(-truth.astype(float) - random.normal(size=1500))]
    resampled = stats.bootstrap(
        [np.arange(1500)],
        lambda drawn: ranking.average_precision(relevant[np.sort(drawn)]),
        n_resamples=1000,
        method="percentile",
        random_state=random,
    )
    assert ranking.interval(relevant, np.arange(1500)) == pytest.approx(resampled.confidence_interval, abs=0.006)


def test_one_unit_or_no_positive_gives_no_interval():
    runs, one_unit = first_right(3, 4, seeds=2), np.zeros(4, int)
    assert np.isnan(interval(runs, one_unit)).all()
    assert np.isnan(paired_difference(runs, runs, one_unit)["interval"]).all()
    assert np.isnan(ranking.interval(np.arange(4) < 2, one_unit)).all()
    assert np.isnan(ranking.interval(np.zeros(4, bool), np.arange(4))).all()
    assert span([None, None], 2) == ""


@pytest.mark.parametrize(
    ("clips", "accuracy", "difference"),
    [(12, "73.5 to 100.0", "-22.3 to 22.3"), (100_000, "99.9 to 100.0", "-0.1 to 0.1")],
)
def test_documents_and_tables_never_show_an_interval_as_a_point(clips, accuracy, difference):
    view = SimpleNamespace(
        splits=np.full(clips, "test"),
        units=np.arange(clips),
        attrs={"dataset": "toy", "skipped": [], "backbones": {}},
        column=lambda name: np.ones(clips, bool),
    )
    record = {"seed": 0, "device": "cpu", "settings": {}, "classes": []}
    runs = [
        SavedRun("", [record], {"aia": 100, "fia": 100}, {"aia": run, "fia": run})
        for run in first_right(clips, clips, 2)
    ]
    results = collect(view, Comparison([2], {"note": ""}, []), {"had": ("had", runs), "ridge": ("ridge", runs)})
    assert tables.supervised("", [results]).rows[0] == ["had", "100.0", accuracy]
    assert tables.differences("", [results]).rows == [["0", "ridge", "+0.0", difference, "+0.0", difference]]
    assert results["winner"] == {"aia": None, "fia": None}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("seeds", "phases"), [(1, 1), (3, 2)])
def test_intervals_cover_the_true_accuracy(design, seeds, phases):
    for accuracy in (2, 50, 90, 99):
        assert coverage(accuracy_intervals(design, accuracy, seeds, TRIALS, phases), accuracy) >= LEAST_COVERAGE


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("seeds", [1, 3])
def test_intervals_cover_the_true_difference(design, seeds):
    for first, second in ((50, 50), (99, 95), (3, 97)):
        assert coverage(difference_intervals(design, (first, second), seeds, TRIALS), first - second) >= LEAST_COVERAGE


@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_cover_the_true_average_precision(design):
    for precision in (0.05, 0.5, 0.9, 0.99):
        assert coverage(precision_intervals(design, precision, TRIALS), precision) >= LEAST_COVERAGE
