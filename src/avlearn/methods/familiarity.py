"""Telling the classes that a model knows from everything else, with no examples of anything else."""

import math
from statistics import NormalDist
from typing import NamedTuple

import torch
from torch import Tensor

FEWEST_CLIPS = 4  # held out, for their levels to say anything
PRESUMED_CLIPS = 8  # so many held-out clips count as much as what a method presumes
# The share of held-out clips that the threshold gives up. It grows with the share that is mistaken for rivals.
LEAST_MISSED, MOST_MISSED, MISSED_FOR_EACH_MISTAKE = 0.05, 0.2, 2.0
USUAL_DEVIATION = 5.0  # of the levels of a method that presumes, which are logits
ODDS_A_DEVIATION = 2.0  # the log of the odds, for a level one standard deviation above the threshold


class Assessment(NamedTuple):
    """Each is [clips, classes]."""

    scores: Tensor
    levels: Tensor  # how like the class a clip is, on one scale for all clips; −inf for a class without clips
    presumed: Tensor | None = None  # the log of the odds that it is of the class, if that needs no held-out clip


def own_and_rival(levels: Tensor, labels: Tensor, hidden: list[int]) -> Tensor:
    """[clips, 2]: a held-out clip's highest level, and its highest if its class were unknown. −inf if there is none."""
    levels = levels.double().cpu().index_fill(1, torch.tensor(hidden, dtype=torch.long), -torch.inf)
    pairs = torch.stack([levels.amax(1), levels.scatter(1, labels[:, None], -torch.inf).amax(1)], dim=1)
    return pairs.masked_fill(torch.isin(labels, torch.tensor(hidden))[:, None], -torch.inf)


def has_levels(held_out: Tensor) -> bool:
    """Whether enough clips have been held out to set a threshold."""
    own = held_out[:, 0][held_out[:, 0].isfinite()]
    return len(own) >= FEWEST_CLIPS and own.std().item() > 0


def _deviation(levels: Tensor, in_logits: bool) -> float:
    """A few clips are often more alike than their class is, so it is taken to be wider than they show."""
    if in_logits:
        return math.sqrt(
            (len(levels) * levels.var().item() + FEWEST_CLIPS * USUAL_DEVIATION**2) / (len(levels) + FEWEST_CLIPS)
        )
    return levels.std().item() * (1 + 2 / len(levels))


def known_odds(assessment: Assessment, held_out: Tensor) -> Tensor | None:
    """[clips, classes]: the log of the odds that a clip is of the class, and not of something unknown.

    `held_out` is from `own_and_rival`. Without enough of it or a presumption, there is no telling.
    """
    own, rival = (column[column.isfinite()].double() for column in held_out.T)
    levels, presumed = assessment.levels.double(), assessment.presumed
    if not has_levels(held_out):
        return presumed
    deviation, mistaken = _deviation(own, in_logits=presumed is not None), 1.0
    if len(rival) >= FEWEST_CLIPS:  # the rate of misses at which as many rivals pass
        mistaken = NormalDist().cdf((rival.mean() - own.mean()).item() / (deviation + rival.std().item()))
    missed = min(LEAST_MISSED + MISSED_FOR_EACH_MISTAKE * mistaken, MOST_MISSED)
    odds = ODDS_A_DEVIATION * ((levels - own.mean().item()) / deviation - NormalDist().inv_cdf(missed))
    if presumed is None:
        return odds
    return torch.where(levels.isfinite(), presumed.lerp(odds, len(own) / (len(own) + PRESUMED_CLIPS)), presumed)
