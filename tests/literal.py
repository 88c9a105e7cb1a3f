"""Textbook formulas on plain numbers, from which the tests write out each method's definition."""

import math

from helpers import simulated_clips, teach, tiny_learner

OLD, ALL = 4, 7
MIXED = simulated_clips([4, 0, 6, 3, 4, 0], seed=1, spread=4)
NEW = simulated_clips([4, 6, 5], seed=2, spread=4)


def mean(values):
    values = list(values)
    return sum(values) / len(values)


def softmax(values, temperature=1):
    powers = [math.exp((value - max(values)) / temperature) for value in values]
    return [power / sum(powers) for power in powers]


def ce(scores, label):
    return -math.log(softmax(scores)[label])


def kl(p, q):
    return sum(a * math.log(a / b) for a, b in zip(p, q, strict=True))


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def cos(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b)


def trained(method, phases=(OLD, ALL), **settings):
    return teach(tiny_learner(method, **settings), phases=phases)


def each(model, clips):
    """(logits, video feature, label) of each clip, on its own."""
    outputs = [model(clips[i : i + 1]) for i in range(len(clips))]
    return [(o.logits[0].tolist(), o.video[0].tolist(), y) for o, y in zip(outputs, clips.labels.tolist(), strict=True)]


def plain_loss(learner, batch):
    return mean(ce(logits, y) for logits, _, y in each(learner.model, batch))
