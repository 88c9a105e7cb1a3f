"""The rivals without gradients against their definitions, with whole matrices in NumPy."""

import numpy as np
import pytest
from helpers import simulated_clips, tiny_learner

WEIGHTS = {"heard": 0.5, "still": 1.0, "moving": 2.0}
FIXED = {"normalize": "sqrt", "pooling": "mean", "stream_weights": WEIGHTS}
QUERIES = simulated_clips(list(range(6)) * 2, seed=9, spread=3)
QUERIES.has_sound[3] = False


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(1e-12)


def taught(method, clips_a_class, centre, **settings):
    """The learner after two phases, its clips' vectors and labels, and the queries' vectors."""
    first, second = (simulated_clips(own * clips_a_class, own[0], spread=3) for own in ([0, 1, 2], [3, 4, 5]))
    learner = tiny_learner(method, **FIXED, centre=centre, **settings)
    learner.learn(first, 3, 0)
    learner.learn(second, 6, 0)

    def pooled(clips, name):
        values = clips.features[name].double().numpy()
        return unit(np.sign(values) * np.sqrt(np.abs(values))).mean(1)

    def joined(clips):
        parts = []
        for name, weight in WEIGHTS.items():
            base, is_there = pooled(first, name), clips.has_sound.numpy()[:, None] | (name != "heard")
            parts.append(is_there * weight * (pooled(clips, name) - centre * base.mean(0)) / np.sqrt(base.var(0).sum()))
        return np.hstack(parts)

    return learner, joined(first + second), (first + second).labels.numpy(), joined(QUERIES)


@pytest.mark.parametrize("centre", [False, True])
def test_ncm_scores_the_cosine_to_each_classs_mean(centre):
    learner, rows, labels, queries = taught("ncm", 5, centre)
    means = np.stack([unit(rows[labels == label]).mean(0) for label in range(6)])
    np.testing.assert_allclose(learner.scores(QUERIES), unit(queries) @ unit(means).T, atol=1e-6)


@pytest.mark.parametrize(("clips_a_class", "off_diagonal"), [(4, 1), (4, 0), (40, 0.5)])
def test_fecam_scores_the_mahalanobis_distance_of_a_shrunk_correlation_matrix(clips_a_class, off_diagonal):
    learner, rows, labels, queries = taught("fecam", clips_a_class, False, shrinkage=2, off_diagonal=off_diagonal)
    expected, eye = [], np.eye(rows.shape[1])
    for own in (rows[labels == label] for label in range(6)):
        covariance = np.cov(own.T)
        on, off = covariance[eye == 1].mean(), covariance[eye == 0].mean()
        shrunk = covariance + 2 * on * eye + 2 * off_diagonal * off * (1 - eye)
        inverse = np.linalg.inv(shrunk / np.sqrt(np.outer(shrunk.diagonal(), shrunk.diagonal())))
        expected.append([-offset @ inverse @ offset for offset in unit(queries) - unit(own.mean(0))])
    np.testing.assert_allclose(learner.scores(QUERIES), np.transpose(expected), rtol=1e-4)


@pytest.mark.parametrize("clips_a_class", [4, 40])  # fewer and more than its random features
def test_ranpac_is_ridge_regression_on_random_relus(clips_a_class):
    learner, rows, labels, queries = taught("ranpac", clips_a_class, False, penalty=0.7)
    projection = learner.projection().double().numpy()
    assert (projection.mean(), projection.std()) == pytest.approx((0, 1), abs=0.05)
    hidden = np.maximum(rows @ projection, 0)
    gram, targets = hidden.T @ hidden, hidden.T @ np.eye(6)[labels]
    head = np.linalg.solve(gram + 0.7 * hidden.var(0).sum() * np.eye(len(gram)), targets)
    np.testing.assert_allclose(learner.scores(QUERIES), np.maximum(queries @ projection, 0) @ head, atol=2e-4)


@pytest.mark.parametrize("method", ["ncm", "fecam", "ranpac"])
def test_each_chooses_its_streams_weights_as_ridge_does(method):
    clips = simulated_clips(list(range(10)) * 15, spread=2)
    for name in ("still", "moving"):
        clips.features[name].copy_(simulated_clips([0] * 150, seed=4, spread=9).features[name])
    (learner := tiny_learner(method)).learn(clips, 10, 0)
    weights = learner.settings.stream_weights
    assert weights["heard"] > max(weights["still"], weights["moving"])


@pytest.mark.parametrize("method", ["ridge", "ncm", "fecam", "ranpac"])
def test_one_silent_clip_a_class_is_enough(method):
    clips = simulated_clips([0, 1, 2])
    clips.has_sound[:] = False
    (learner := tiny_learner(method)).learn(clips, 3, 0)
    assert learner.scores(clips).argmax(1).tolist() == [0, 1, 2]
