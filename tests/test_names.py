"""`ridge_names` and `names` on simulated features: their definitions, and what names must and must not do."""

import copy
import math

import numpy as np
import pytest
import torch

from avlearn.methods.calibration import Calibration
from avlearn.methods.registry import create_learner
from avlearn.methods.ridge import Ridge
from avlearn.models.clips import Clips, FeatureStream

CLASSES, WIDTH = 8, 96
STREAM = FeatureStream("seen", "picture", WIDTH)
FIXED = {"normalize": "sqrt", "pooling": "mean", "random_features": 0, "stream_weights": {"seen": 1}}
COMMON, CENTRES = (torch.randn(rows, WIDTH, generator=torch.Generator().manual_seed(rows)) for rows in (1, CLASSES))


def clips_of(labels, seed=0):
    """With about the cosines of real clips: 0.75 within a class, and 0.65 between classes."""
    labels, random = torch.as_tensor(labels, dtype=torch.long), torch.Generator().manual_seed(seed)
    points = 2.6 * COMMON + CENTRES[labels] + 1.6 * torch.randn(len(labels), WIDTH, generator=random)
    snippets = points[:, None] + 0.3 * torch.randn(len(labels), 10, WIDTH, generator=random)
    return Clips(
        {"seen": snippets.half()}, torch.ones(len(labels), dtype=torch.bool), labels, torch.arange(len(labels))
    )


def names(rows=range(CLASSES)):
    """Each points roughly to its class, with a gap of about 10 logits."""
    vectors = CENTRES + 1.2 * torch.randn(CLASSES, WIDTH, generator=torch.Generator().manual_seed(5))
    vectors -= vectors @ COMMON.T * COMMON / COMMON.square().sum()
    return {
        "seen.names": 3.4 * vectors[list(rows)] + 0.18 * COMMON,
        "seen.everyday": 0.1 * COMMON[0],
        "seen.projection": torch.zeros(0, 0),
    }


def taught(*lessons, own=None, method="ridge_names", **settings):
    learner = create_learner(method, FIXED | settings if method != "names" else {}, [STREAM], 0, torch.device("cpu"))
    learner.names = own or names()
    for clips in lessons:
        learner.learn(clips, CLASSES, 0)
    return learner


TEST = clips_of(list(range(CLASSES)) * 60, seed=99)


def accuracy(scores, classes=range(CLASSES)):
    return (
        100 * (scores.argmax(1) == TEST.labels)[torch.isin(TEST.labels, torch.tensor(classes))].double().mean().item()
    )


def points(clips):
    def unit(x):
        return x / np.linalg.norm(x, axis=-1, keepdims=True)

    return unit(unit(clips.features["seen"].double().numpy()).mean(1))


def literal_scores(learner, lesson, queries):
    """As docs/methods.md has it, clip by clip and pair by pair."""
    vectors, x, y = names()["seen.names"].double().numpy(), points(lesson), lesson.labels.numpy()
    own = sorted(set(y.tolist()))
    n, means = {c: (y == c).sum() for c in own}, {c: x[y == c].mean(0) for c in own}

    def adjusted(score, point, c):
        def column(k):
            return score(point, k) - sum(score(means[j], k) for j in own if j != k) / (len(own) + 1)

        return column(c) - sum(column(k) for k in own if k != c) / (len(own) + 1)

    def logit(point, k):
        return point @ vectors[k] - 1.5

    odds = {}
    for c in own:
        rival = max((logit(means[j], c) for j in own if j != c), default=-math.inf)
        gap = min(adjusted(logit, means[c], c), logit(means[c], c) - rival + 6 + 4 / n[c])
        odds[c] = math.exp(10 * (gap - 5) / (2.5**2 + 2.5**2 / n[c]))
    prior = {0.01: 0.15, 0.25: 0.05, 0.5: 0.05, 0.75: 0.15, 0.99: 0.6}
    weights = {s: p * math.prod(s * odds[c] + 1 - s for c in own) for s, p in prior.items()}
    trust = {
        c: sum(w * s * odds[c] / (s * odds[c] + 1 - s) for s, w in weights.items()) / sum(weights.values()) for c in own
    }

    inside = [1 - x[i] @ x[j] for i in range(len(x)) for j in range(len(x)) if i != j and y[i] == y[j]]
    across = [1 - means[j] @ means[k] for j in own for k in own if j < k]

    def within(usual):
        return np.average([np.mean(inside or [0]), usual], weights=[min(len(inside), 20), 4])

    between = np.mean([*across, 1.7 * within(0.25)])
    span = between - np.clip(within(between / 1.7), between / 2.5, between / 1.3)

    rows = []
    for point, ridge in zip(points(queries), Ridge.scores(learner, queries).numpy(), strict=True):
        row = [logit(point, k) - 5 for k in range(CLASSES)]
        near = {c: adjusted(lambda p, k: p @ means[k] - 1 + between, point, c) for c in own}
        like = {c: 12 * n[c] / (n[c] + 0.5) * (near[c] / span - 0.5) for c in own}
        rank = {
            c: 10 * ridge[c] + (trust[c] * row[c] + (1 - trust[c]) * like[c] / n[c]) / (1 + n[c] / 10) ** 0.5
            for c in own
        }
        best = max(own, key=rank.get)
        level = trust[best] * (row[best] + min(0.3 * like[best], 1)) + (1 - trust[best]) * like[best]
        rows.append([rank[k] - rank[best] + level if k in own else row[k] for k in range(CLASSES)])
    return np.array(rows) / 10


@pytest.mark.parametrize("labels", [[2], [2] * 5, [1, 4], [0, 0, 0, 3, 5, 5, 6], list(range(CLASSES)) * 4])
@pytest.mark.parametrize("mislabelled", [False, True])
def test_the_scores_match_their_definition(labels, mislabelled):
    lesson = clips_of(labels)
    if mislabelled:
        lesson.labels[lesson.labels == labels[0]] = 7
    learner = taught(lesson)
    assert np.allclose(learner.scores(TEST[:12]), literal_scores(learner, lesson, TEST[:12]), atol=1e-5)


def test_without_clips_it_is_the_names_logits():
    logits = points(TEST) @ names()["seen.names"].double().numpy().T
    for learner in (taught(Clips.none()), taught(clips_of([0, 1]), method="names")):
        assert np.allclose(
            Calibration().probabilities(learner.scores(TEST), learner), torch.tensor(logits).softmax(1), atol=1e-5
        )


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_clips_and_names_does_not_matter(seed):
    random = torch.Generator().manual_seed(seed)
    clips = clips_of(torch.randint(6, (30,), generator=random), seed)
    parts = [clips[rows] for rows in torch.randperm(30, generator=random).split([1, 11, 18])]
    in_steps = taught(Clips.none(), parts[0], Clips.none(), *parts[1:])
    torch.testing.assert_close(in_steps.scores(TEST), taught(clips).scores(TEST), atol=1e-4, rtol=0)


def mean_accuracy(count, scores_of, **options):
    return np.mean(
        [accuracy(scores_of(taught(clips_of(list(range(CLASSES)) * count, seed), **options))) for seed in range(4)]
    )


@pytest.mark.parametrize("count", [1, 3, 20])
def test_right_names_help_and_wrong_ones_cost_little(count):
    alone = mean_accuracy(count, lambda learner: Ridge.scores(learner, TEST))
    by_name = accuracy(taught(Clips.none()).scores(TEST))
    assert 60 < by_name < 99
    assert mean_accuracy(count, lambda learner: learner.scores(TEST)) >= max(alone, by_name) - 0.5
    for wrong in (names([*range(1, CLASSES), 0]), names([3] * CLASSES)):
        assert mean_accuracy(count, lambda learner: learner.scores(TEST), own=wrong) > alone - 2


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize("with_clips", [[3], [0, 2, 4, 6]])
def test_classes_with_and_without_clips_compete_fairly(count, with_clips):
    by_name, scores = (taught(lesson).scores(TEST) for lesson in (Clips.none(), clips_of(with_clips * count)))
    for side in (with_clips, sorted(set(range(CLASSES)) - set(with_clips))):
        assert accuracy(scores, side) > accuracy(by_name, side) - 5


def test_one_class_with_a_meaningless_name_is_known_by_its_clips():
    own = names()
    own["seen.names"][0] = -0.5 * COMMON[0]
    scores = taught(clips_of([0] * 8), own=own).scores(TEST)
    assert accuracy(taught(Clips.none(), own=own).scores(TEST), [0]) < 5
    assert accuracy(scores, [0]) > 70
    assert accuracy(scores, range(1, CLASSES)) > 70


def test_a_few_clips_of_one_class_leave_the_others_probabilities_alone():
    named, calibration = taught(Clips.none()), Calibration()
    calibration.teach(learner := copy.deepcopy(named), clips_of([0] * 4), CLASSES, 0)
    before, after = (
        c.probabilities(m.scores(TEST), m).amax(1).mean().item()
        for c, m in ((Calibration(), named), (calibration, learner))
    )
    assert calibration.sums[2, 0] == 4
    assert after == pytest.approx(before, abs=0.02)


def test_a_mute_clip_says_nothing_through_a_backbone_for_sound():
    heard = STREAM._replace(name="heard", modality="sound")
    learner = create_learner("ridge_names", {}, [STREAM, heard], 0, torch.device("cpu"))
    learner.names = names() | {key.replace("seen", "heard"): value for key, value in names().items()}
    learner.learn(Clips.none(), CLASSES, 0)
    both = Clips(TEST.features | {"heard": TEST.features["seen"]}, TEST.labels < 4, TEST.labels, TEST.groups)
    torch.testing.assert_close(learner.scores(both), taught(Clips.none()).scores(TEST) * (1 + both.has_sound[:, None]))
