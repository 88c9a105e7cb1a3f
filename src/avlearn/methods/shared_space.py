"""What names and clips say of each class, in the space that a backbone's features share with sentences.

All evidence is a log of odds: that a clip is of the class, against that it is of something else. It follows from
each class's sum and count, so the order of learning cannot matter. docs/methods.md explains the constants.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

# In the backbone's logits, above those of everyday sentences.
WRONG_NAME, GAP = 1.5, 10.0  # what a name usually scores on other clips, and how much more on its own
CLASS_SPREAD, CLIP_SPREAD = 2.5, 2.5  # how much that gap varies among classes, and among a class's clips
# How likely it is beforehand that each of these shares of the names is right.
SHARES, SHARE_PRIOR = (0.01, 0.25, 0.5, 0.75, 0.99), (0.15, 0.05, 0.05, 0.15, 0.6)
# A name that fits another class's clips better than its own is suspect. That gap counts with this allowance.
RIVAL_ALLOWANCE, RIVAL_ALLOWANCE_A_CLIP = 6.0, 4.0
# Of cosine distances between clips: the usual one within a class, and the usual, least and greatest ratio of the one
# between classes to that. The usual values count as so many pairs of clips, beside those that are seen.
USUAL_WITHIN, USUAL_RATIO, LEAST_RATIO, GREATEST_RATIO, USUAL_PAIRS, MOST_PAIRS = 0.25, 1.7, 1.3, 2.5, 4, 20
LIKENESS_ODDS = 12.0  # between a usual clip of another class and a usual one of its own
USUAL_CLASSES = 2  # are added to any mean over the other classes, so that a few of them mean little


def _mean_of_others(values: Tensor) -> Tensor:
    """For each column of each row, the mean of the row's other columns, drawn towards zero."""
    return (values.sum(-1, keepdim=True) - values) / (values.shape[-1] - 1 + USUAL_CLASSES)


def _without_habits(scores: Tensor, of_means: Tensor) -> Tensor:
    """[rows, classes], less what each class's vector scores on other classes, and each row on other vectors.

    `of_means` has the scores of the classes' own means.
    """
    scores = scores - _mean_of_others(of_means.T).diagonal()
    return scores - _mean_of_others(scores)


@dataclass(frozen=True)
class SharedSpace:
    names: Tensor  # [classes, width]: a point's product with these is its logit above everyday sentences
    everyday: Tensor  # [width]: its product with this is its mean logit for those sentences
    projection: Tensor  # [features, width], or empty if the features are in this space already
    sums: Tensor  # float64 [classes, width], of the clips' points
    counts: Tensor  # float64 [classes]

    @classmethod
    def empty(cls, names: Tensor, everyday: Tensor, projection: Tensor) -> Self:
        return cls(names[:0], everyday, projection, names[:0].double(), names[:0, 0].double())

    def points(self, snippets: Tensor) -> Tensor:
        """[clips, snippets, features] to unit vectors."""
        snippets = snippets.float() @ self.projection if len(self.projection) else snippets.float()
        return normalize(normalize(snippets, dim=2).mean(1).double())

    def named(self, names: Tensor) -> Self:
        more = len(names) - len(self.names)
        return replace(self, names=names, sums=pad(self.sums, (0, 0, 0, more)), counts=pad(self.counts, (0, more)))

    def plus(self, snippets: Tensor, labels: Tensor, sign: int = 1) -> Self:
        sums = self.sums.index_put((labels,), sign * self.points(snippets), accumulate=True)
        counts = self.counts + sign * labels.bincount(minlength=len(self.counts))
        return replace(self, sums=sums * (counts > 0)[:, None], counts=counts)

    def regrouped(self, members: Tensor, names: Tensor) -> Self:
        """`members` is [new classes, classes], with a 1 where the class becomes part of the new one."""
        return replace(self, names=names, sums=members @ self.sums, counts=members @ self.counts)

    @cached_property
    def _taught(self) -> Tensor:
        return self.counts > 0

    @cached_property
    def _means(self) -> Tensor:
        return self.sums[self._taught] / self.counts[self._taught, None]

    @cached_property
    def _products(self) -> Tensor:
        return self._means @ self._means.T

    def by_name(self, points: Tensor) -> Tensor:
        """[clips, classes]: the evidence if every name is right."""
        return points @ self.names.double().T - WRONG_NAME - GAP / 2

    def plainness(self, points: Tensor) -> Tensor:
        """[clips, 1]: how much better everyday sentences fit a clip than they fit the classes' clips."""
        return ((points - self._means.sum(0) / max(len(self._means), 1)) @ self.everyday.double())[:, None]

    @cached_property
    def trust(self) -> Tensor:
        """[classes]: the probability that a name describes its clips, or 1 if there are none.

        The classes vouch for each other: where most names fit, one odd clip does not discredit its own.
        """
        if not self._taught.any():
            return torch.ones_like(self.counts)
        scores = self._means @ self.names[self._taught].double().T - WRONG_NAME
        counts, rivals = self.counts[self._taught], scores.clone().fill_diagonal_(-torch.inf).amax(0)
        over_rivals = scores.diagonal() - rivals + RIVAL_ALLOWANCE + RIVAL_ALLOWANCE_A_CLIP / counts
        gaps = _without_habits(scores, scores).diagonal().minimum(over_rivals)
        evidence = GAP * (gaps - GAP / 2) / (CLASS_SPREAD**2 + CLIP_SPREAD**2 / counts)
        shares = evidence.new_tensor(SHARES)[:, None]
        likelihoods = torch.logaddexp(shares.log() + evidence, (1 - shares).log()).sum(1)
        posterior = (evidence.new_tensor(SHARE_PRIOR).log() + likelihoods).softmax(0)
        return torch.ones_like(self.counts).masked_scatter(
            self._taught, posterior @ (evidence + shares.logit()).sigmoid()
        )

    @cached_property
    def _distances(self) -> tuple[float, float]:
        """The usual ones between clips of one class, and of different classes. Each helps to guess the other."""
        counts, products = self.counts[self._taught], self._products
        pairs = (counts * (counts - 1)).sum().item()
        seen, weight = (
            1 - (products.diagonal() * counts**2 - counts).sum().item() / max(pairs, 1),
            min(pairs, MOST_PAIRS),
        )

        def within(usual: float) -> float:
            return (weight * seen + USUAL_PAIRS * usual) / (weight + USUAL_PAIRS)

        guess = USUAL_RATIO * within(USUAL_WITHIN)
        between = ((1 - products).triu(1).sum().item() + guess) / (len(counts) * (len(counts) - 1) / 2 + 1)
        return min(max(within(between / USUAL_RATIO), between / GREATEST_RATIO), between / LEAST_RATIO), between

    def by_likeness(self, points: Tensor) -> Tensor:
        """[clips, classes]: the evidence from how near a clip is to each class's clips, or 0 if there are none."""
        counts, (within, between) = self.counts[self._taught], self._distances
        nearness = _without_habits(points @ self._means.T - 1 + between, self._products - 1 + between)
        evidence = points.new_zeros(len(points), len(self.counts))
        evidence[:, self._taught] = LIKENESS_ODDS * counts / (counts + 0.5) * (nearness / (between - within) - 0.5)
        return evidence
