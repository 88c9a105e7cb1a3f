"""Classifying by the classes' names alone, with a backbone that also embeds sentences."""

import math
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from torch import Tensor

from avlearn.config.methods.closed_form import NamesSettings
from avlearn.errors import UserError
from avlearn.methods.closed_form import present
from avlearn.methods.familiarity import Assessment
from avlearn.methods.learner import Learner, Tensors
from avlearn.methods.shared_space import SharedSpace
from avlearn.models.clips import Clips, FeatureStream, nest, unnest

Spaces = dict[FeatureStream, SharedSpace]
OTHER_THINGS = 0.5  # the log of the odds of something unknown, against all the classes together


def renamed(spaces: Spaces, streams: list[FeatureStream], names: Tensors, classes: int, like: Tensor) -> Spaces:
    """The spaces with the first `classes` of a learner's `names`, on the device of `like`."""
    result = {}
    for stream in streams:
        if own := {key: value.to(like.device) for key, value in unnest(stream.name, names).items()}:
            space = spaces.get(stream) or SharedSpace.empty(**own)
            result[stream] = space.named(own["names"][:classes])
    return result


def each_space(spaces: Spaces, clips: Clips) -> Iterator[tuple[SharedSpace, Tensor, Tensor]]:
    """With the clips' points in it, and as a column, whether each clip has that stream."""
    for stream, space in spaces.items():
        yield space, space.points(clips.features[stream.name]), present(clips, stream)[:, None]


def presumed_odds(evidence: Tensor) -> Tensor:
    """That a clip is of each class and not of something else. The more names, the likelier that one fits by chance."""
    return (evidence - math.log(evidence.shape[1]) - OTHER_THINGS) / 2


def space_tensors(spaces: Spaces) -> Tensors:
    parts = {f"{s.name}.{field.name}": getattr(own, field.name) for s, own in spaces.items() for field in fields(own)}
    return nest("spaces", parts)


def restored_spaces(learner: Learner[Any], weights: Tensors) -> Spaces:
    """A learner that has been given no names takes those of the saved classes."""
    saved = {name: tensor.to(learner.device) for name, tensor in unnest("spaces", weights).items()}
    learner.names = learner.names or {
        k: v for k, v in saved.items() if k.endswith((".names", ".everyday", ".projection"))
    }
    return {stream: SharedSpace(**own) for stream in learner.streams if (own := unnest(stream.name, saved))}


class Names(Learner[NamesSettings]):
    """It reads no training clip, except to calibrate its probabilities."""

    calibration_folds = 4

    def _learn(self, clips: Clips, classes: int, capacity: int, base: Tensors | None) -> None:
        self.spaces = renamed({}, self.streams, self.names, classes, clips.labels)
        if not self.spaces:
            raise UserError("Only a backbone for sound can read the names, but none of the clips has any sound.")

    def scores(self, clips: Clips) -> Tensor:
        first, *others = (space.by_name(points) * has for space, points, has in each_space(self.spaces, clips))
        return sum(others, first)

    def assess(self, clips: Clips) -> Assessment:
        return Assessment(scores := self.scores(clips), scores, presumed_odds(scores))

    def weights(self) -> Tensors:
        return space_tensors(self.spaces)

    def restore(self, weights: Tensors, carried: Tensors) -> None:
        self.spaces = restored_spaces(self, weights)
