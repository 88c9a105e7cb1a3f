"""Simulated test sets whose true accuracy, difference or average precision is known, and how often intervals hold it.

A clip's score is a standard normal, made of its unit's part and its own. `python tests/coverage_cases.py` prints
the coverage over a wider grid than the tests'.
"""

from itertools import product

import numpy as np
from scipy import integrate, optimize, stats

from avlearn.detection import ranking
from avlearn.report.intervals import interval, paired_difference, precision_difference
from avlearn.report.metrics import PhaseOutcome, mean_accuracy

# The sizes of the units, and the correlation of the scores within one.
DESIGNS = {
    "12 clips": ([1] * 12, 0),
    "12 units of 3 copies": ([3] * 12, 1),
    "12 unequal units": ([1, 12, 1, 2, 5, 1, 3, 20, 2, 1, 8, 4], 0.7),
    "3 large units and 100 clips": ([40] * 3 + [1] * 100, 0.9),
    "80 clips": ([1] * 80, 0),
    "300 unequal units": ([1, 2, 1, 6, 3] * 60, 0.7),
}
PRECISION_PAIRS = [(0.2, 0.2), (0.5, 0.5), (0.2, 0.05), (0.6, 0.5), (0.8, 0.5), (0.99, 0.95), (0.95, 0.4)]
SEED_SHARE = 0.03  # of a score's variance, for a seed's luck on all clips; as much again for its luck on each


def estimates(correct, phases=1):
    """From [seeds, clips] of right and wrong. Later phases add clips; the earlier ones' stay as they were."""
    clips = correct.shape[1]
    tested = [np.arange(clips * (k + 1) // phases) for k in range(phases)]
    return [
        mean_accuracy([PhaseOutcome([], rows, np.ones(len(rows)), run[rows, None]) for rows in tested], clips)
        for run in correct
    ]


def units_of(design):
    sizes = DESIGNS[design][0]
    return np.repeat(np.arange(len(sizes)), sizes)


def clip_scores(random, design, trials):
    units, correlation = units_of(design), DESIGNS[design][1]
    shared, own = random.normal(size=(2, trials, len(units)))
    return correlation**0.5 * shared[:, units] + (1 - correlation) ** 0.5 * own


def answers(random, scores, accuracy, seeds):
    """[trials, seeds, clips]. One seed's interval says nothing of other seeds, so one seed has no luck."""
    share = SEED_SHARE * (seeds > 1)
    trials, clips = scores.shape
    luck = random.normal(size=(trials, seeds, 1)) + random.normal(size=(trials, seeds, clips))
    return (1 - 2 * share) ** 0.5 * scores[:, None] + share**0.5 * luck < stats.norm.ppf(accuracy / 100)


def accuracy_intervals(design, accuracy, seeds, trials, phases=1):
    random, units = np.random.default_rng(0), units_of(design)
    correct = answers(random, clip_scores(random, design, trials), accuracy, seeds)
    return np.array([interval(estimates(trial, phases), units) for trial in correct])


def difference_intervals(design, accuracies, seeds, trials):
    """Of two methods that mostly find the same clips hard."""
    random, units = np.random.default_rng(0), units_of(design)
    shared = clip_scores(random, design, trials)
    first, second = (
        answers(random, 0.8**0.5 * shared + 0.2**0.5 * clip_scores(random, design, trials), accuracy, seeds)
        for accuracy in accuracies
    )
    pairs = zip(first, second, strict=True)
    return np.array([paired_difference(estimates(a), estimates(b), units)["interval"] for a, b in pairs])


def separation_for(precision, share):
    """How far the positives' scores must lie above the negatives' for this true average precision."""
    recall = np.linspace(1e-6, 1 - 1e-6, 4001)

    def true_precision(separation):
        false_alarms = stats.norm.sf(separation + stats.norm.isf(recall))
        return integrate.trapezoid(share * recall / (share * recall + (1 - share) * false_alarms), recall)

    return optimize.brentq(lambda separation: true_precision(separation) - precision, -1, 10)


def precision_intervals(design, precision, trials):
    """Whole units are positive: a third of them, or as few as a low precision needs. Sets with none are left out."""
    random, units, share = np.random.default_rng(0), units_of(design), min(precision, 1 / 3)
    positive = (random.random((trials, units.max() + 1)) < share)[:, units]
    orders = np.argsort(-clip_scores(random, design, trials) - separation_for(precision, share) * positive)
    pairs = zip(positive, orders, strict=True)
    return np.array([ranking.interval(truth[order], units[order]) for truth, order in pairs if truth.any()])


def precision_difference_intervals(design, precisions, trials):
    """Of two detectors that mostly find the same clips hard. Sets that give no interval are left out."""
    random, units, share = np.random.default_rng(0), units_of(design), min(*precisions, 1 / 3)
    positive = (random.random((trials, units.max() + 1)) < share)[:, units]
    shared = 0.8**0.5 * clip_scores(random, design, trials)
    first, second = (
        np.argsort(-shared - 0.2**0.5 * clip_scores(random, design, trials) - separation_for(each, share) * positive)
        for each in precisions
    )
    ends = np.array(
        [precision_difference(*case, units)["interval"] for case in zip(first, second, positive, strict=True)]
    )
    return ends[~np.isnan(ends[:, 0])]


def coverage(intervals, truth):
    return np.mean((intervals[:, 0] <= truth) & (truth <= intervals[:, 1]))


def print_coverage(trials):
    def report(figure, design, cases):
        shares = [100 * coverage(intervals, truth) for intervals, truth in cases]
        width = np.mean([np.diff(intervals).mean() for intervals, _ in cases])
        print(f"{figure}, {design}: least {min(shares):.1f}%, mean {np.mean(shares):.1f}%, mean width {width:.2f}")

    accuracies = list(product([1, 5, 20, 50, 80, 95, 99], [1, 3]))
    pairs = list(product([(50, 50), (60, 50), (80, 50), (99, 95), (99, 80), (5, 1), (97, 3)], [1, 3]))
    for design in DESIGNS:
        for figure, phases in (("FIA", 1), ("AIA", 4)):
            report(figure, design, [(accuracy_intervals(design, a, s, trials, phases), a) for a, s in accuracies])
        report("Difference", design, [(difference_intervals(design, p, s, trials), p[0] - p[1]) for p, s in pairs])
        report("AP", design, [(precision_intervals(design, p, trials), p) for p in (0.05, 0.2, 0.5, 0.8, 0.95, 0.99)])
        cases = [(precision_difference_intervals(design, p, trials), p[0] - p[1]) for p in PRECISION_PAIRS]
        report("AP difference", design, cases)


if __name__ == "__main__":
    print_coverage(1000)
