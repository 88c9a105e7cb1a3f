"""The training loop's named terms, its checks, its optimisers and its choice of an epoch."""

import copy

import pytest
import torch
from helpers import STREAMS, simulated_clips, teach, tiny_learner
from test_methods import ORDER, PHASES, WatchedView, equal
from test_replayable import Trace

from avlearn.errors import UserError
from avlearn.files import read_json
from avlearn.methods import fitting
from avlearn.methods.phases import LabelledView, run_phases

BASE, MORE = simulated_clips([0, 1, 2, 3] * 6), simulated_clips([4, 5] * 8)


def with_term(term, **settings):
    """A learner after its base phase, whose loss has `term` of the number of the step and the logits."""
    learner, steps = teach(tiny_learner("finetune", epochs=4, min_steps=0, **settings), phases=(4,)), iter(range(1, 99))
    learner.loss = lambda batch: {
        "plain": learner.base_loss(batch),
        "mine": term(next(steps), learner.model(batch).logits),
    }
    return learner


def test_terms_are_added_up_and_each_epochs_means_are_recorded():
    learner, recorded = with_term(lambda step, logits: 10.0 * step), []
    learner.record = lambda *point: recorded.append(point)
    learner.learn(MORE, 6, 0)
    assert learner.epoch_curves["loss/mine"] == [(1, 15), (2, 35), (3, 55), (4, 75)]
    for (_, total), (_, plain), (_, mine) in zip(
        *(learner.epoch_curves[f"loss{k}"] for k in ("", "/plain", "/mine")), strict=True
    ):
        assert total == pytest.approx(plain + mine)
    assert ("loss/phase1/mine", 35, 2) in recorded


def test_terms_train_as_their_sum_does():
    named, plain = with_term(lambda step, logits: logits.square().mean()), with_term(None)
    plain.loss = lambda batch: plain.base_loss(batch) + plain.model(batch).logits.square().mean()
    for learner in (named, plain):
        learner.learn(MORE, 6, 0)
    assert equal(named.weights(), plain.weights())


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (lambda logits: logits[:0].mean(), "term 'mine' became NaN in phase 1, epoch 3, at step 1. Look in it"),
        (lambda logits: logits.sum() * torch.nan, "term 'mine' became NaN in phase 1, epoch 3, at step 1. Look in it"),
        (lambda logits: logits.sum() + torch.inf, "term 'mine' became infinite in phase 1, epoch 3, at step 1"),
        (
            lambda logits: (0 * logits).sum().sqrt(),
            "terms 'plain' and 'mine' became NaN in phase 1, epoch 3, at step 2",
        ),
        (lambda logits: logits[:, 0], r"term 'mine' should be one number.*shape \[8\]"),
    ],
)
def test_a_bad_term_stops_the_run_in_its_epoch(fault, said):
    learner = with_term(lambda step, logits: fault(logits) if step == 5 else logits.mean())
    with pytest.raises(UserError, match=said):
        learner.learn(MORE, 6, 0)
    assert len(learner.epoch_curves["loss"]) == 2


def test_an_unnamed_loss_and_a_last_steps_gradient_are_checked_too():
    learner = with_term(lambda step, logits: (0 * logits).sum().sqrt() if step == 2 else 0.0)
    with pytest.raises(UserError, match="The weights diverged in phase 1, epoch 1"):
        learner.learn(MORE, 6, 0)
    learner = with_term(None)
    learner.loss = lambda batch: learner.base_loss(batch) + learner.model(batch).logits[:0].mean()
    with pytest.raises(UserError, match="The loss became NaN in phase 1, epoch 1"):
        learner.learn(MORE, 6, 0)


def test_a_step_reads_nothing_back_from_the_device(monkeypatch):
    learner, traces = with_term(lambda step, logits: 0.5), []
    step = fitting._step

    def traced(*arguments):
        with Trace() as trace:
            traces.append(trace)
            return step(*arguments)

    monkeypatch.setattr(fitting, "_step", traced)
    learner.learn(MORE, 6, 0)
    assert [trace.waits for trace in traces[1:]] == [[]] * 7


@pytest.mark.parametrize(
    ("settings", "optimizer", "scheduler"),
    [
        ({"weight_decay": 0.1}, lambda p: torch.optim.Adam(p, 3e-3, weight_decay=0.1), None),
        (
            {"optimizer": "adamw", "weight_decay": 2, "schedule": "cosine"},
            lambda p: torch.optim.AdamW(p, 3e-3, weight_decay=2),
            lambda o: torch.optim.lr_scheduler.CosineAnnealingLR(o, 10),
        ),
        (
            {
                "optimizer": "sgd",
                "weight_decay": 0.1,
                "sgd_momentum": 0.8,
                "schedule": "steps",
                "milestones": [0.3, 0.7],
            },
            lambda p: torch.optim.SGD(p, 3e-3, 0.8, weight_decay=0.1),
            lambda o: torch.optim.lr_scheduler.MultiStepLR(o, [3, 7]),
        ),
    ],
)
def test_optimisers_and_schedules_are_torchs(settings, optimizer, scheduler):
    learner = tiny_learner("finetune", epochs=10, min_steps=0, batch_size=24, dropout=0, network="ts_lstm", **settings)
    start = []
    learner.before_phase = lambda clips, capacity: start.append(copy.deepcopy(learner.model)) or clips
    learner.learn(BASE, 4, 0)
    model = start[0]
    steps = optimizer(model.parameters())
    schedule = scheduler and scheduler(steps)
    for _ in range(10):
        steps.zero_grad()
        torch.nn.functional.cross_entropy(model(BASE).logits, BASE.labels).backward()
        steps.step()
        if schedule:
            schedule.step()
    torch.testing.assert_close(learner.model.state_dict(), model.state_dict(), atol=2e-5, rtol=0)


@pytest.mark.parametrize("method", ["lucir", "three_stream"])
def test_weight_decay_leaves_frozen_classifiers_alone(method):
    learner = teach(tiny_learner(method, weight_decay=0.1), phases=(4, 6))
    assert torch.equal(learner.model.head.weight[:4], learner.old_model.head.weight)


@pytest.mark.parametrize("method", ["finetune", "icarl", "wa", "il2m"])
def test_the_best_epoch_is_what_stopping_there_would_give(method):
    clips, held = (simulated_clips([4, 5] * 8, seed, spread=6) for seed in (1, 2))
    held += simulated_clips([0, 1, 2, 3] * 8, 3, spread=6)
    start, stopped = teach(tiny_learner(method, epochs=6, min_steps=0), phases=(4,)), []
    for epochs in range(1, 7):
        stopped.append(learner := copy.deepcopy(start))
        learner.settings = learner.settings.model_copy(update={"epochs": epochs})
        learner.learn(clips, 6, 16)
    right = [100 * (each.scores(held).argmax(1) == held.labels).double().mean().item() for each in stopped]
    start.learn(clips, 6, 16, validation=held)
    assert [value for _, value in start.epoch_curves["val_accuracy"]] == pytest.approx(right)
    assert len(set(right)) > 1
    assert equal(start.weights(), stopped[right.index(max(right))].weights())


@pytest.mark.parametrize(("keep_epoch", "classes"), [("last", []), ("best", ORDER), ("best_on_new_classes", PHASES[2])])
def test_only_the_validation_clips_that_the_setting_names_choose_the_epoch(keep_epoch, classes, tmp_path):
    learner, given = tiny_learner("replay", keep_epoch=keep_epoch), []
    learn = learner.learn
    learner.learn = lambda *arguments: given.append(arguments[-1]) or learn(*arguments)
    run_phases(learner, LabelledView(view := WatchedView(), STREAMS, ORDER), PHASES, 16, tmp_path)
    assert (given[-1].groups.tolist() if given[-1] else []) == view.rows("val", classes).tolist()
    assert ("val_accuracy" in read_json(tmp_path / "phase2/phase.json")["curves"]) == bool(classes)
