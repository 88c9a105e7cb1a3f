"""A loss's terms over an epoch. They stay on the device until it ends, as reading one would stall a GPU."""

import math
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

import torch
from torch import Tensor

from avlearn.errors import UserError
from avlearn.phrases import listed

Terms = Mapping[str, Tensor | float]
TOTAL = "loss"
ADVICE = "Lower learning_rate, or set standardize."


class Diverged(UserError):
    pass


def as_scalars(terms: Terms, device: torch.device) -> dict[str, Tensor]:
    for name, term in terms.items():
        if not (isinstance(term, int | float) or (isinstance(term, Tensor) and term.numel() == 1)):
            found = f"has the shape {list(term.shape)}" if isinstance(term, Tensor) else f"is {term!r}"
            raise UserError(f"{_subject([name])} should be one number, such as a mean over the batch, but {found}.")
    return {
        str(name): term.reshape(()) if isinstance(term, Tensor) else torch.full((), float(term), device=device)
        for name, term in terms.items()
    }


def _subject(names: list[str]) -> str:
    quoted = [f"'{name}'" for name in names if name != TOTAL]
    return f"The loss term{'s' * (len(quoted) > 1)} {listed(quoted)}" if quoted else "The loss"


class LossLog:
    def __init__(self, phase: int, epoch: int) -> None:
        self._place, self._names, self._values = f"phase {phase}, epoch {epoch}", list[list[str]](), list[Tensor]()

    def add(self, names: list[str], values: Tensor) -> None:
        self._names.append(names)
        self._values.append(values.clone())  # a replayed step writes over its result

    def means(self, weights: list[Tensor]) -> dict[str, float]:
        """Each term's mean. Raises `Diverged` at the first step that had one that is not finite."""
        size = torch.nn.utils.get_total_norm(weights)
        *values, weights_size = torch.cat([*self._values, size.float().reshape(1)]).tolist()
        unread, by_name = iter(values), defaultdict(list)
        for step, names in enumerate(self._names, 1):
            terms = dict(zip(names, unread, strict=False))
            if wrong := [name for name, value in terms.items() if not math.isfinite(value)]:
                kind = "NaN" if math.isnan(terms[wrong[0]]) else "infinite"
                # Weights that are lost spoil every term at once, so one term alone is itself the cause.
                is_own_fault = math.isfinite(weights_size) or 1 < len(wrong) < len(terms)
                advice = "Look in it for a mean of no clips, a division by 0 or a log of 0." if is_own_fault else ADVICE
                raise Diverged(f"{_subject(wrong)} became {kind} in {self._place}, at step {step}. {advice}")
            for name, value in terms.items():
                by_name[name].append(value)
        if not math.isfinite(weights_size):
            raise Diverged(f"The weights diverged in {self._place}. {ADVICE}")
        return {name: fmean(own) for name, own in by_name.items()}
