"""The one training loop: a phase's epochs and steps, and the choice of the epoch to keep."""

import copy
import math
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from avlearn import watchdog
from avlearn.methods import own_parts
from avlearn.methods.loss_log import TOTAL, LossLog, as_scalars
from avlearn.methods.optimizers import Descent
from avlearn.methods.replayed_step import ReplayedStep
from avlearn.models.classifier import BLOCK_CLIPS
from avlearn.models.clips import Clips
from avlearn.progress import progress

if TYPE_CHECKING:
    from avlearn.methods.neural import NeuralLearner

type EndPhase = Callable[["NeuralLearner[Any]"], None]


def fit(learner: "NeuralLearner[Any]", clips: Clips, end_phase: EndPhase) -> None:
    """`end_phase` does what follows training. It is called on a copy of the learner, to measure an epoch."""
    settings, device = learner.settings, learner.device
    per_epoch = math.ceil(len(clips) / settings.batch_size)
    epochs = max(learner.epochs(), math.ceil(settings.min_steps / per_epoch))
    replays = device.type == "cuda" and learner.is_built_in()
    descent = Descent(settings, learner.parameter_groups(), device if replays else None)

    def descend(rows: Tensor) -> Tensor:
        return _step(learner, clips[rows], descent)

    take_step = ReplayedStep(descend, device) if replays else descend
    batches = _batches(len(clips), settings.batch_size, epochs, device)
    steps = watchdog.steps(progress(batches, f"phase {learner.phase}", "step", epochs * per_epoch))
    best, best_accuracy = None, -1.0
    for epoch in range(1, epochs + 1):
        descent.begin_epoch(epoch - 1, epochs)
        losses = LossLog(learner.phase, epoch)
        for rows in islice(steps, per_epoch):
            values = take_step(rows)
            losses.add(list(learner.logged_terms), values)
        for name, mean in losses.means(descent.parameters).items():
            learner.note_epoch(name if name == TOTAL else f"{TOTAL}/{name}", mean, epoch)
        if learner.validation_clips:
            accuracy = _accuracy_if_ended(learner, learner.validation_clips, end_phase)
            learner.note_epoch("val_accuracy", accuracy, epoch)
            if accuracy > best_accuracy:
                best = {name: x.detach().clone() for name, x in own_parts.tensors_in(learner.all_parts()).items()}
                best_accuracy = accuracy
    next(steps, None)  # which ends the display of progress
    descent.optimizer.zero_grad()
    if best:
        own_parts.fill(learner.all_parts(), best)


def _batches(clips: int, size: int, epochs: int, device: torch.device) -> Iterator[Tensor]:
    for _ in range(epochs):
        yield from torch.randperm(clips, device=device).split(size)


def _step(learner: "NeuralLearner[Any]", batch: Clips, descent: Descent) -> Tensor:
    """The values of the learner's `logged_terms`, which end with the whole loss."""
    descent.optimizer.zero_grad()
    learner.logged_terms = {}
    result: Any = (learner.loss if learner.old_classes else learner.base_loss)(batch)
    is_named = isinstance(result, dict) and result
    loss = learner.summed(result) if is_named else as_scalars({TOTAL: result}, learner.device)[TOTAL]
    named = {name: term for name, term in learner.logged_terms.items() if name != TOTAL}
    learner.logged_terms = named | {TOTAL: loss.detach()}
    if not learner.is_built_in():  # a user's loss may have made a module just now
        descent.include(own_parts.tensors_in(learner.all_parts()).values())
    loss.backward()
    descent.optimizer.step()
    with torch.no_grad():
        learner.after_step()
    return torch.stack(list(learner.logged_terms.values())).float()


def _accuracy_if_ended(learner: "NeuralLearner[Any]", clips: Clips, end_phase: EndPhase) -> float:
    """Of a copy whose phase ends now, since a method's scores may rest on what it does after training."""
    attributes = list(vars(learner).values())
    memo: dict[int, Any] = {id(x): x for x in attributes if isinstance(x, Clips) or x is learner.old_model}
    memo |= {id(x): x.detach() for x in attributes if isinstance(x, Tensor) and not x.is_leaf}
    end_phase(twin := copy.deepcopy(learner, memo))
    with torch.no_grad():
        right = sum((twin.scores(block).argmax(1) == block.labels).sum() for block in clips.blocks(BLOCK_CLIPS))
    return 100 * float(right) / len(clips)
