"""The trained rivals of the audio-visual benchmarks against their definitions, written out clip by clip."""

import math

import pytest
import torch
from helpers import disturb, simulated_clips, tiny_learner
from literal import ALL, MIXED, NEW, OLD, ce, cos, each, kl, mean, plain_loss, softmax, trained

TASKS = [slice(0, 2), slice(2, OLD)]
ROWS = torch.tensor([0, 5, 13, 9])


def in_its_last_phase(method, **settings):
    """As training leaves it, with the old classes' exemplars."""
    learner = trained(method, phases=(2, OLD), **settings)
    learner.after_phase = lambda clips, capacity: None
    learner.learn(simulated_clips([4, 5, 6] * 6), ALL, 16)
    disturb(learner.model)
    learner.memory_rows = lambda: ROWS
    return learner


def drift(learner, clips, classes=slice(0, OLD)):
    pairs = zip(each(learner.old_model, clips), each(learner.model, clips), strict=True)
    return mean(kl(softmax(old[0][classes], 2), softmax(now[0][classes], 2)) for old, now in pairs)


def lwf_loss(learner, batch):
    return mean(ce(logits[OLD:], y - OLD) for logits, _, y in each(learner.model, batch)) + 4 * drift(learner, batch)


def wa_loss(learner, batch):
    return (1 - OLD / ALL) * plain_loss(learner, batch) + OLD / ALL * drift(learner, batch)


def derpp_loss(learner, batch):
    pairs = zip(each(learner.model, learner.memory[ROWS]), learner.logits[ROWS].tolist(), strict=True)
    errors = [(a - b) ** 2 for (now, _, _), stored in pairs for a, b in zip(now, stored, strict=True)]
    return plain_loss(learner, batch) + 0.3 * mean(errors) + 0.5 * plain_loss(learner, learner.memory[ROWS])


def ssil_loss(learner, batch):
    exemplars = learner.memory[ROWS]
    separated = [ce(logits[OLD:], y - OLD) for logits, _, y in each(learner.model, batch)]
    separated += [ce(logits[:OLD], y) for logits, _, y in each(learner.model, exemplars)]
    return mean(separated) + sum(4 * drift(learner, batch + exemplars, task) for task in TASKS)


def guided(model, clip):
    """One clip's sound feature, its picture feature, and for each channel its attention over the snippets."""

    def dense(layer, values, function):
        rows = zip(layer.weight.tolist(), layer.bias.tolist(), strict=True)
        return [function(sum(w * x for w, x in zip(row, values, strict=True)) + bias) for row, bias in rows]

    inputs, network = {name: x[0].tolist() for name, x in model.inputs(clip).items()}, model.fusion
    sound = [mean(channel) for channel in zip(*inputs["heard"], strict=True)]
    frames = [still + moving for still, moving in zip(inputs["still"], inputs["moving"], strict=True)]
    guide, keys = dense(network.guides[1], sound, math.tanh), [dense(network.guides[0], f, math.tanh) for f in frames]
    attention = [softmax([key[c] * guide[c] for key in keys]) for c in range(len(guide))]
    pooled = [sum(a * frame[c] for a, frame in zip(own, frames, strict=True)) for c, own in enumerate(attention)]
    picture, sound = (
        dense(p, x, lambda v: max(v, 0)) for p, x in zip(network.projections, (pooled, sound), strict=True)
    )
    return sound, picture, attention


def avcil_loss(learner, batch):
    both = batch + learner.memory[ROWS]
    now, old = ([guided(model, clip) for clip in both.blocks(1)] for model in (learner.model, learner.old_model))
    labels, rows = both.labels.tolist(), range(len(both))
    likeness = [[cos(sound, picture) / 0.05 for _, picture, _ in now] for sound, _, _ in now]
    instance = mean(ce(likeness[i], i) for i in rows)
    by_class = mean(ce(likeness[i], j) * (labels[i] == labels[j]) for i in rows for j in rows)
    attention = mean(sum(map(kl, old[i][2], now[i][2])) for i in rows[len(batch) :])
    return ssil_loss(learner, batch) + 0.1 * instance + by_class + 0.5 * attention


DEFINITIONS = {"lwf": lwf_loss, "wa": wa_loss, "derpp": derpp_loss, "ssil": ssil_loss, "avcil_temporal": avcil_loss}


@pytest.mark.parametrize("method", DEFINITIONS)
def test_the_loss_matches_its_definition(method):
    learner, batch = in_its_last_phase(method), MIXED if method == "wa" else NEW
    assert learner.loss(batch).item() == pytest.approx(DEFINITIONS[method](learner, batch), rel=1e-5)


def test_av_cils_video_feature_is_the_sum_of_the_sounds_and_the_attended_pictures():
    model = trained("avcil_temporal").model
    sound, picture, _ = guided(model, NEW[:1])
    torch.testing.assert_close(model(NEW[:1]).video[0], torch.tensor(sound) + torch.tensor(picture))


def test_av_cil_without_sound_is_ss_il():
    learner = tiny_learner("avcil_temporal")
    learner.streams = learner.streams[1:]
    for first, classes in ((0, 2), (2, OLD), (OLD, ALL)):
        learner.after_phase = (lambda clips, capacity: None) if classes == ALL else learner.after_phase
        learner.learn(simulated_clips(list(range(first, classes)) * 6), classes, 16)
    learner.memory_rows = lambda: ROWS
    assert learner.loss(NEW).item() == pytest.approx(ssil_loss(learner, NEW), rel=1e-5)


def test_wa_gives_the_new_classifiers_the_old_ones_mean_length():
    learner = in_its_last_phase("wa")
    before = learner.model.head.weight.tolist()
    with torch.no_grad():
        type(learner).after_phase(learner, NEW, 16)
    factor = mean(math.hypot(*row) for row in before[:OLD]) / mean(math.hypot(*row) for row in before[OLD:])
    expected = before[:OLD] + [[factor * x for x in row] for row in before[OLD:]]
    torch.testing.assert_close(learner.model.head.weight.detach(), torch.tensor(expected))


def test_der_plus_plus_draws_two_batches_of_exemplars():
    learner, drawn = in_its_last_phase("derpp"), []
    learner.memory_rows = lambda: drawn.append(1) or ROWS
    learner.loss(NEW)
    assert len(drawn) == 2
