"""Training the CNNs' last layers, in the base phase or under spatial distillation."""

import pytest
import torch
from helpers import simulated_clips, teach, tiny_learner

from avlearn.config.methods import Training


def first_layer(learner):
    return learner.model.tails["still_activations"].weights[0].detach().clone()


def assert_predicts_through_them(learner):
    clips = simulated_clips([1, 5])
    scores = learner.scores(clips)
    clips.features["still"].zero_()
    assert torch.equal(learner.scores(clips), scores)


def test_spatial_distillation_trains_them_in_the_increments_alone():
    learner = teach(tiny_learner("three_stream_cd_tfd_sfd", cnn_learning_rate=1e-3), phases=(6,))
    assert torch.equal(first_layer(learner), torch.eye(9))
    learner.learn(simulated_clips([6, 7] * 6), 8, 0)
    assert not torch.equal(first_layer(learner), torch.eye(9))
    assert_predicts_through_them(learner)


@pytest.mark.parametrize("method", ["three_stream_cd", "ucir", "had"])
def test_train_cnn_trains_them_in_the_base_phase_and_then_freezes_them(method):
    learner = teach(tiny_learner(method, train_cnn=True, cnn_learning_rate=0.01, exemplars_per_class=2), phases=(4,))
    trained, new = first_layer(learner), simulated_clips([4, 5] * 2)
    assert not torch.allclose(trained, torch.eye(9), atol=0.01)
    learner.learn(new, 6, 0)
    assert torch.equal(first_layer(learner), trained)
    assert_predicts_through_them(learner)
    # Exemplars hold what the trained layers make of them, and not the far larger activations.
    kept, made = learner.memory[learner.memory.labels >= 4], learner.model.tails(new).features["still"]
    assert "still_activations" not in kept.features
    torch.testing.assert_close(kept.features["still"].float().sum(0), made.sum(0), atol=0.02, rtol=0)


def test_a_base_phase_that_trains_them_can_be_shared_and_resumed():
    own = tiny_learner("three_stream_cd", train_cnn=True, cnn_learning_rate=0.01)
    base = teach(tiny_learner("finetune", **own.settings.model_dump(include=set(Training.model_fields))), phases=(4,))
    shared, resumed = own.untaught(), own.untaught()
    shared.learn(simulated_clips(list(range(4)) * 6, seed=4), 4, 0, base.weights())
    resumed.pretrained, resumed.phase = {}, 1
    resumed.restore(shared.weights(), shared.carried())
    for learner in (teach(own, phases=(4,)), resumed):
        learner.learn(simulated_clips([4, 5] * 3), 6, 0)
    assert all(torch.equal(value, resumed.weights()[key]) for key, value in own.weights().items())
