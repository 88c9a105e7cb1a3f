"""Textbook formulas on plain numbers, from which the tests write out each method's definition."""

import math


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
