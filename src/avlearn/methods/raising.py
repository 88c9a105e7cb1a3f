"""Raising new classifiers on stored class means: avlearn's own way to weigh new classes against absent old ones."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from avlearn.models.heads import LinearHead

MOST_STEPS, LEARNING_RATE = 500, 5e-4


def raise_new_classifiers(head: LinearHead, means: Tensor, old: int) -> None:
    """Train the head's rows after the first `old` on each class's mean feature, [classes, width].

    It stops once the new classes' loss is down to the old ones', as going on would favour them.
    """
    # On centred features, the change cannot raise the new classes for all clips alike.
    logits, centre, labels = head(means).detach(), means.mean(0), torch.arange(len(means), device=means.device)
    change = means.new_zeros(len(means) - old, means.shape[1], requires_grad=True)
    optimizer = torch.optim.Adam([change], LEARNING_RATE)
    with torch.enable_grad():
        for _ in range(MOST_STEPS):
            losses = cross_entropy(logits + pad((means - centre) @ change.T, (old, 0)), labels, reduction="none")
            if not losses[old:].mean() > losses[:old].mean():
                break
            optimizer.zero_grad()
            losses.mean().backward()
            optimizer.step()
    with torch.no_grad():
        head.weight[old:] += change
        head.bias[old:] -= change @ centre
