import hashlib
import math
import struct
from statistics import NormalDist

import numpy as np
import pytest
import torch
from helpers import STREAMS, simulated_clips, tiny_learner
from sklearn.datasets import make_circles
from sklearn.linear_model import Ridge as SklearnRidge
from sklearn.utils.estimator_checks import parametrize_with_checks

from avlearn import IncrementalRidge
from avlearn.methods import scatter
from avlearn.methods.calibration import Calibration
from avlearn.methods.directions import angles, gaussian
from avlearn.methods.folds import held_out_folds
from avlearn.models.clips import Clips

WEIGHTS = {"heard": 0.5, "still": 1.0, "moving": 2.0}
FIXED = {"normalize": "sqrt", "pooling": "mean", "random_features": 0, "penalty": 0.7, "stream_weights": WEIGHTS}
QUERIES = simulated_clips(list(range(10)) * 3, seed=9, spread=3)


def fitted(clips, classes=10, **settings):
    learner = tiny_learner("ridge", **FIXED | settings)
    learner.learn(clips, classes, 0)
    return learner


@pytest.mark.parametrize(("panel", "clips_a_class", "classes"), [(7, 5, 10), (256, 5, 10), (256, 3, 3)])
def test_it_is_scikit_learns_ridge_regression_with_unit_length_classes(monkeypatch, panel, clips_a_class, classes):
    monkeypatch.setattr(scatter, "PANEL", panel)
    clips = simulated_clips(list(range(classes)) * clips_a_class, spread=3)

    def pooled(clips, name):
        values = clips.features[name].double().numpy()
        roots = np.sign(values) * np.sqrt(np.abs(values))
        return (roots / np.linalg.norm(roots, axis=2, keepdims=True)).mean(1)

    train, queries = [], []
    for name, weight in WEIGHTS.items():
        rows, share = pooled(clips, name), weight / np.linalg.norm(list(WEIGHTS.values()))
        train.append(share * (rows - rows.mean(0)) / np.sqrt(rows.var(0).sum()))
        centred = pooled(QUERIES, name) - rows.mean(0)
        queries.append(share * centred / np.linalg.norm(centred, axis=1, keepdims=True))
    train, onehot = np.hstack(train), np.eye(classes)[clips.labels]
    columns = SklearnRidge(alpha=0.7).fit(train, onehot).coef_.T
    lengths = np.sqrt((onehot * (train @ columns)).sum(0) / clips_a_class)
    np.testing.assert_allclose(
        fitted(clips, classes).scores(QUERIES), np.hstack(queries) @ columns / lengths, atol=1e-6
    )


@pytest.mark.parametrize("steps", [1, 5, 10])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"penalty": None},
        {"pooling": "mean_std", "random_features": 64, "bandwidth": 0.8},
        {"random_features": 4096, "bandwidth": 0.8},
    ],
)
def test_any_steps_in_any_order_equal_one_fit(steps, settings):
    random = torch.Generator().manual_seed(steps)
    clips = simulated_clips([label for label in range(10) for _ in range(2 + 3 * label)], spread=3)
    clips.has_sound[:] = (torch.rand(len(clips), generator=random) < 0.7) & (clips.labels != 3)
    place = torch.randperm(10, generator=random)  # of each class in the order of learning
    ordered = Clips(clips.features, clips.has_sound, place[clips.labels], clips.groups)
    later = torch.arange(len(clips)) % 4 == 3

    learner = tiny_learner("ridge", **FIXED | settings)
    for new in torch.arange(10).chunk(steps):
        learner.learn(ordered[torch.isin(ordered.labels, new) & ~later], int(new[-1]) + 1, 0)
    learner.learn(ordered[later], 10, 0)  # more clips of known classes
    torch.testing.assert_close(
        learner.scores(QUERIES)[:, place], fitted(clips, **settings).scores(QUERIES), atol=1e-5, rtol=0
    )


def test_a_wide_scatter_is_solved_in_float32_with_nearly_the_same_scores(monkeypatch):
    clips, settings = simulated_clips(list(range(10)) * 40, spread=3), {"random_features": 300, "bandwidth": 0.8}
    precise = fitted(clips, penalty=None, **settings).scores(QUERIES)
    monkeypatch.setattr(scatter, "WIDE", 100)
    assert 0 < (fitted(clips, penalty=None, **settings).scores(QUERIES) - precise).abs().max() < 1e-4


def test_its_state_does_not_grow_with_the_clips():
    few, many = (fitted(simulated_clips(list(range(10)) * n)) for n in (2, 300))
    assert {k: v.shape for k, v in (few.weights() | few.carried()).items()} == {
        k: v.shape for k, v in (many.weights() | many.carried()).items()
    }


@pytest.mark.parametrize("clips_a_class", [2, 40])
def test_it_keeps_the_smaller_of_the_scatters_axes_and_its_triangle_and_resumes_from_either(clips_a_class):
    settings, clips = {"random_features": 300, "bandwidth": 0.8}, simulated_clips(list(range(10)) * clips_a_class)
    learner, resumed = fitted(clips, **settings), tiny_learner("ridge", **FIXED | settings)
    carried, columns = learner.carried(), len(learner.centre)
    kept = sum(carried[name].nbytes for name in ("axes", "triangle") if name in carried)
    assert kept <= 4 * min(len(clips) * columns, columns * (columns + 1) / 2)
    resumed.settings, resumed.phase = learner.settings, 1
    resumed.restore(learner.weights(), carried)
    for each in (learner, resumed):
        each.learn(simulated_clips([3, 10] * 4, seed=5), 11, 0)
    assert torch.equal(resumed.scores(QUERIES), learner.scores(QUERIES))


def test_the_axes_are_the_scatters_own_and_not_the_clips():
    rows = torch.randn(8, 40, generator=torch.Generator().manual_seed(0))
    rows[:, :10] = 0
    _, values, axes = np.linalg.svd(rows.double().numpy(), full_matrices=False)
    np.testing.assert_allclose(scatter.principal_axes(rows).flip(0).abs(), np.abs(values[:, None] * axes), atol=1e-4)


def test_a_random_feature_is_the_highest_of_its_snippets_cosines():
    learner = fitted(QUERIES, random_features=40, bandwidth=0.8, normalize="none")
    directions, shifts = (
        gaussian("picture 1 directions", 5, 20, learner.device),
        angles("picture 1 shifts", 20, learner.device),
    )
    snippets = QUERIES.features["moving"][0].float()
    expected = [max(math.cos(x @ directions[:, k] / 0.8 + shifts[k]) for x in snippets) for k in range(20)]
    np.testing.assert_allclose(learner.rows(QUERIES)[0, -20:], expected, atol=1e-5)


def test_the_directions_are_shake_128s_bytes_as_gaussians():
    """Saved models do not hold them, so they must never change."""
    first, second = struct.unpack("<2H", hashlib.shake_128(b"sound 0 directions").digest(4))
    expected = [NormalDist().inv_cdf((level + 0.5) / 65536) for level in (first, second)]
    np.testing.assert_allclose(gaussian("sound 0 directions", 3, 4, torch.device("cpu"))[0, :2], expected, rtol=1e-6)


def test_having_sound_is_bounded_evidence_and_only_for_a_method_that_hears():
    clips = simulated_clips(list(range(10)) * 6)
    clips.has_sound[:] = clips.labels >= 5
    gain = fitted(clips).scores(clips) - fitted(clips, silence_weight=0).scores(clips)
    alike = clips.has_sound[:, None] == (torch.arange(10) >= 5)
    torch.testing.assert_close(
        gain, torch.where(alike, 1, -1).double() * 0.16 * math.log((0.1 + 0.8 * 16 / 26) / (0.1 + 0.8 * 10 / 26)) / 2
    )
    deaf = tiny_learner("ridge")
    deaf.streams = STREAMS[1:]
    deaf.learn(clips, 10, 0)
    assert not deaf.silence.any()


@pytest.mark.parametrize(
    ("clips_a_class", "spread", "random_features"), [(3, 1, 80), (3, 9, 80), (20, 4, 0), (20, 30, 0)]
)
def test_an_open_penalty_is_the_likeliest_for_a_gaussian_process(clips_a_class, spread, random_features):
    settings = {"random_features": random_features, "bandwidth": 1}
    clips = simulated_clips(list(range(6)) * clips_a_class, spread=spread)
    learner = fitted(clips, 6, penalty=None, **settings)
    blocks, rows = learner.design.blocks, learner.rows(clips)
    parts = (rows - rows.mean(0)).split([block.width for block in blocks], dim=1)
    rows = np.hstack([b.weight * x / x.var(0, correction=0).sum().sqrt() for b, x in zip(blocks, parts, strict=True)])
    kernel, targets = rows @ rows.T / sum(block.weight**2 for block in blocks), np.eye(6)[clips.labels] - 1 / 6

    def surprise(penalty):
        """Less constants, at the best scale. The centred labels have no part along the vector of ones."""
        covariance = kernel / penalty + np.eye(len(clips))
        fit = np.trace(targets.T @ np.linalg.solve(covariance, targets))
        return (len(clips) - 1) * np.log(fit) + np.linalg.slogdet(covariance)[1]

    best = min([0.1, 0.3, 1, 3], key=surprise)
    assert (best < 1) == (spread < 5)
    assert torch.equal(learner.scores(QUERIES), fitted(clips, 6, penalty=best, **settings).scores(QUERIES))


def test_the_scale_of_its_scores_does_not_depend_on_the_number_of_clips():
    few, many = (fitted(simulated_clips(list(range(10)) * n, spread=3)).scores(QUERIES).amax(1) for n in (30, 1000))
    assert few.mean().item() == pytest.approx(many.mean().item(), rel=0.15)


def test_small_classes_are_not_swamped():
    learner = fitted(simulated_clips([0, 1, 2] * 300 + [3, 4, 5] * 6, spread=5), classes=6)
    queries = simulated_clips(list(range(6)) * 200, seed=3, spread=5)
    recall = (learner.scores(queries).argmax(1) == queries.labels).float().view(200, 6).mean(0)
    assert recall[3:].mean() > recall[:3].mean() - 0.2 > 0.4


def test_silent_clips_add_no_sound_and_still_teach_the_picture():
    clips = simulated_clips(list(range(10)) * 6)
    clips.has_sound[:] = clips.labels >= 5
    before = fitted(clips).scores(QUERIES)
    clips.features["heard"][clips.labels < 5] = 7
    assert torch.equal(fitted(clips).scores(QUERIES), before)
    assert (fitted(clips).scores(clips).argmax(1) == clips.labels).all()
    clips.has_sound[:] = False
    assert fitted(clips).scores(QUERIES).isfinite().all()


def test_it_finds_the_stream_that_matters_and_leaves_given_settings():
    clips = simulated_clips(list(range(10)) * 15, spread=2)
    for stream in STREAMS[1:]:
        clips.features[stream.name].normal_(generator=torch.Generator().manual_seed(stream.width))
    learner = tiny_learner("ridge", penalty=1.5)
    learner.learn(clips, 10, 0)
    weights = learner.settings.stream_weights
    assert weights["heard"] > max(weights["still"], weights["moving"])
    assert learner.settings.penalty == 1.5


def test_it_takes_random_features_where_no_line_separates():
    x, y = make_circles(400, noise=0.05, factor=0.4, random_state=0)
    estimator = IncrementalRidge(normalize="none").fit(x[:300], y[:300])
    assert estimator.settings_["random_features"] > 0
    assert estimator.score(x[300:], y[300:]) > 0.95


@pytest.mark.parametrize("seed", range(20))
def test_folds_keep_groups_whole_and_every_class_in_training(seed):
    random = torch.Generator().manual_seed(seed)
    labels = torch.randint(6, (5 + 4 * seed,), generator=random)
    clips = Clips({}, labels > 0, labels, torch.randint(2 + 2 * seed, labels.shape, generator=random))
    folds = held_out_folds(clips, 4, seed)
    assert torch.stack(folds).sum(0).max() <= 1
    for held in folds:
        assert set(labels[~held].tolist()) == set(labels.tolist())
        assert not set(clips.groups[held].tolist()) & set(clips.groups[~held].tolist())


def test_calibration_recovers_a_known_temperature_and_stays_humble_on_few_clips():
    torch.manual_seed(0)
    scores, calibration, few = torch.randn(4000, 5), Calibration(), Calibration()
    for part in scores.chunk(4):
        calibration.add(part, (3 * part).softmax(1).multinomial(1)[:, 0])
    assert calibration.sharpness() == pytest.approx(3, rel=0.1)
    few.add(torch.eye(2).repeat(4, 1), torch.tensor([0, 1] * 4))
    assert few.probabilities(torch.eye(2), tiny_learner("ridge"))[0, 0] == pytest.approx(9 / 10, abs=0.01)


def test_probabilities_are_calibrated_on_new_clips_after_several_phases():
    def arrays(labels, seed):
        return torch.cat(list(simulated_clips(labels, seed, spread=6).features.values())[:3], 2).numpy(), np.array(
            labels
        )

    estimator = IncrementalRidge((6, 9, 5))
    for classes in ([0, 1, 2, 3], [4, 5, 6], [7, 8, 9]):
        estimator.partial_fit(*arrays(classes * 40, classes[0]))
    x, y = arrays(list(range(10)) * 200, 50)
    assert estimator.predict_proba(x).max(1).mean() == pytest.approx(
        estimator.score(x, y), abs=0.07
    )  # twins see fewer clips
    assert 0.4 < estimator.score(x, y) < 0.9


def test_the_estimator_takes_new_classes_in_any_order():
    random = np.random.default_rng(0)
    y = np.array(list("dcbae") * 12)
    x = random.normal(size=(60, 8)) + 2 * np.eye(8)[np.unique(y, return_inverse=True)[1]]
    once = IncrementalRidge((5, 3)).fit(x, y)
    stepwise = IncrementalRidge((5, 3), **once.settings_)
    for label in "ecadb":
        stepwise.partial_fit(x[y == label], y[y == label])
    assert stepwise.classes_.tolist() == list("abcde")
    np.testing.assert_allclose(stepwise.decision_function(x), once.decision_function(x), atol=1e-5)


@parametrize_with_checks([IncrementalRidge(random_features=0)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)  # each check asserts for itself
