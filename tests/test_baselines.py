"""Each baseline against its definition, written out clip by clip."""

import math

import pytest
import torch
from helpers import disturb, simulated_clips, teach, tiny_learner
from literal import ALL, MIXED, NEW, OLD, ce, cos, each, kl, mean, plain_loss, sigmoid, softmax, trained
from test_rivals import DEFINITIONS as RIVALS
from test_three_stream import DEFINITIONS as THREE_STREAM_DEFINITIONS
from test_three_stream_paper import SHIPPED

from avlearn.config.methods.registry import METHODS
from avlearn.config.schema import Config
from avlearn.methods.exemplars import reservoir
from avlearn.methods.il2m import ratio


def icarl_loss(learner, batch):
    terms = []
    for (logits, _, y), (old, _, _) in zip(each(learner.model, batch), each(learner.old_model, batch), strict=True):
        for c in range(ALL):
            target = sigmoid(old[c]) if c < OLD else float(c == y)
            terms.append(-target * math.log(sigmoid(logits[c])) - (1 - target) * math.log(sigmoid(-logits[c])))
    return mean(terms)


def lucir_loss(learner, batch):
    now, old, weights = each(learner.model, batch), each(learner.old_model, batch), learner.model.head.weight.tolist()
    hinges = [
        max(0, 0.5 - cos(feature, weights[y]) + rival)
        for _, feature, y in now
        if y < OLD
        for rival in sorted(cos(feature, w) for w in weights[OLD:])[-2:]
    ]
    drift = mean(1 - cos(a[1], b[1]) for a, b in zip(now, old, strict=True))
    return plain_loss(learner, batch) + 5 * math.sqrt(OLD / (ALL - OLD)) * drift + mean(hinges or [0])


def cscct_loss(learner, batch):
    now, old = each(learner.model, batch), each(learner.old_model, batch)
    clustering = mean((1 if y == z else -1) * (1 - cos(f, g)) for _, f, y in now for _, g, z in old)
    new_rows, old_rows = ([i for i, clip in enumerate(now) if (clip[2] >= OLD) == wanted] for wanted in (True, False))
    transfer = 0
    for i in new_rows if old_rows else []:
        before, after = (softmax([cos(space[i][1], space[j][1]) for j in old_rows], 2) for space in (old, now))
        transfer += kl(before, after) / len(new_rows) / len(old_rows)
    return lucir_loss(learner, batch) + 3 * clustering + 1.5 * 2**2 * transfer


def ccil_loss(learner, batch):
    exemplars = learner.memory[learner.memory_rows()]

    def distillation(clips):
        pairs = zip(each(learner.old_model, clips), each(learner.model, clips), strict=True)
        return mean(kl(softmax(old[0], 2), softmax(now[0][:OLD], 2)) / OLD for old, now in pairs)

    among_new = mean(ce(logits[OLD:], y - OLD) for logits, _, y in each(learner.model, batch))
    weight = 5 * (ALL / (ALL - OLD)) ** 0.66
    return among_new + plain_loss(learner, exemplars) + weight * 2**2 * (distillation(batch) + distillation(exemplars))


def der_loss(learner, batch):
    rows = learner.memory_rows()
    pairs = zip(each(learner.model, learner.memory[rows]), learner.logits[rows].tolist(), strict=True)
    errors = [(a - b) ** 2 for (now, _, _), stored in pairs for a, b in zip(now, stored, strict=True)]
    return plain_loss(learner, batch) + 0.3 * mean(errors)


DEFINITIONS = {
    **dict.fromkeys(
        ["finetune", "replay", "joint", "il2m", "three_stream_finetune", "three_stream_static"], plain_loss
    ),
    **dict.fromkeys(["lucir", "ucir"], lucir_loss),
    **{"icarl": icarl_loss, "cscct": cscct_loss, "ccil": ccil_loss, "der": der_loss},
}


def test_every_method_has_a_literal_definition():
    elsewhere = {*THREE_STREAM_DEFINITIONS, *SHIPPED, *RIVALS, "had", "ridge", "ncm", "fecam", "ranpac", "mean_replay"}
    assert set(METHODS) == {*DEFINITIONS, *elsewhere, "ridge_names", "names"}


@pytest.mark.parametrize(
    ("method", "batch"),
    [(method, NEW if method in ("ccil", "der") else MIXED) for method in DEFINITIONS]
    + [("cscct", NEW), ("cscct", MIXED[1::2])],  # a batch may lack old clips, or new ones
)
def test_the_loss_matches_its_definition(method, batch):
    learner = trained(method)
    disturb(learner.model)
    learner.memory_rows = lambda: torch.tensor([0, 5, 13, 9])
    assert learner.loss(batch).item() == pytest.approx(DEFINITIONS[method](learner, batch), rel=1e-5)


def test_icarl_predicts_the_nearest_unit_length_exemplar_mean():
    learner = trained("icarl")

    def unit(vector):
        return [x / math.hypot(*vector) for x in vector]

    exemplars = each(learner.model, learner.memory)
    means = [
        unit([mean(x) for x in zip(*(unit(f) for _, f, y in exemplars if y == c), strict=True)]) for c in range(ALL)
    ]
    distances = torch.tensor([[math.dist(unit(f), m) for m in means] for _, f, _ in each(learner.model, MIXED)])
    torch.testing.assert_close(learner.scores(MIXED), 1 - distances**2 / 2, atol=1e-5, rtol=0)


def test_lucir_freezes_old_weights_and_starts_new_ones_at_class_means():
    learner = trained("lucir")
    assert torch.equal(learner.model.head.weight[:OLD], learner.old_model.head.weight)
    clips, before = simulated_clips([7] * 5), learner.model.head.weight.norm(dim=1).mean()
    expected = sum(torch.tensor(f) / math.hypot(*f) for _, f, _ in each(learner.model, clips))
    learner._fit = lambda clips, end_phase: None
    learner.learn(clips, 8, 16)
    torch.testing.assert_close(learner.model.head.weight[7], expected / expected.norm() * before)


def test_lucir_keeps_its_cosine_head_on_the_papers_datasets():
    config = Config()
    assert [config.method(name, config.dataset("avk100"))[1].head for name in ("lucir", "ccil")] == ["cosine", "linear"]


def test_il2m_rectifies_old_scores_when_a_new_class_wins():
    learner, first, second = tiny_learner("il2m"), simulated_clips([0, 1, 2, 3] * 6), simulated_clips([4, 5, 6] * 6)

    def own(clips, c):
        return mean(logits[c] for logits, _, y in each(learner.model, clips) if y == c)

    def confidence(clips):
        return mean(max(logits) for logits, _, _ in each(learner.model, clips))

    learner.learn(first, OLD, 16)
    own_then, confidence_then, exemplars = [own(first, c) for c in range(OLD)], confidence(first), learner.memory
    learner.learn(second, ALL, 16)
    expected = [logits for logits, _, _ in each(learner.model, MIXED)]
    winners = [logits.index(max(logits)) for logits in expected]
    assert min(winners) < OLD <= max(winners)
    for logits, winner in zip(expected, winners, strict=True):
        for c in range(OLD if winner >= OLD else 0):
            logits[c] *= own_then[c] / own(exemplars, c) * confidence(second) / confidence_then
    torch.testing.assert_close(learner.scores(MIXED), torch.tensor(expected), atol=1e-4, rtol=1e-4)
    assert ratio(torch.tensor([6.0, 6, -6]), torch.tensor([3.0, -3, -3])).tolist() == [2, 1, 1]


def test_der_keeps_the_logits_of_insertion_and_widens_them_with_the_head():
    learner = teach(tiny_learner("der"), phases=(OLD,))
    stored = each(learner.model, learner.memory)
    learner.after_phase = lambda clips, memory: None
    learner.learn(NEW, ALL, 16)
    expected = [logits + [mean(x for c, x in enumerate(logits) if c != y)] * (ALL - OLD) for logits, _, y in stored]
    torch.testing.assert_close(learner.logits, torch.tensor(expected), atol=1e-4, rtol=1e-4)


def test_a_reservoir_holds_every_clip_with_equal_chance():
    torch.manual_seed(0)
    counts = torch.zeros(20)
    for _ in range(2000):
        kept = torch.arange(0)
        for offered in torch.arange(20).split([3, 9, 8]):
            kept = torch.cat([kept, offered])[reservoir(len(kept), len(offered), int(offered[0]), 5)]
        counts[kept] += 1
    assert counts.sum() == 2000 * 5
    assert (counts / 2000 - 0.25).abs().max() < 0.04
