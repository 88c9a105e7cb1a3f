"""Giving a model's classes other labels, which may merge some or drop some."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch

from avlearn.errors import UserError
from avlearn.methods.ridge import Ridge
from avlearn.teaching.model import Model
from avlearn.teaching.naming import updated_names
from avlearn.teaching.taught import with_clips


def regrouped(model: Model, changes: Mapping[str, str | None], weights_dir: Path) -> Model:
    """`changes` has new labels, and None for a class of `ridge` that has no clips and is to go. The learner changes."""
    about, learner = model.description, model.learner
    targets = [changes.get(label, label) for label in about.classes]
    classes = [label for label in targets if label is not None]
    members = {
        label: [old for old, new in zip(about.classes, targets, strict=True) if new == label] for label in classes
    }
    # A class that has no clips is known only by its words, so it keeps them under its new label.
    by_words = about.descriptions.keys() | (changes.keys() - model.taught.keys() if learner.names else set())
    described = {
        label: [text for old in own for text in about.descriptions.get(old, [old])]
        for label, own in members.items()
        if by_words & set(own)
    }
    hidden = [label for label in about.hidden if label in members]
    if isinstance(learner, Ridge):
        classes = list(members)
        if len(classes) < 2 or len(classes) == len(hidden):
            raise UserError("That would leave the model with no classes to choose between.")
        if learner.names:
            changed = [label for label, own in members.items() if own != [label]]
            learner.names = updated_names(
                learner.names, about.classes, about.backbones, classes, changed, described, weights_dir
            )
        learner.regroup(torch.tensor([[new == label for new in targets] for label in classes], dtype=torch.float64))
    clips = ((changes.get(label) or label, key) for label, keys in model.taught.items() for key in keys)
    description = about.model_copy(update={"classes": classes, "descriptions": described, "hidden": hidden})
    return replace(model, description=description, taught=with_clips({}, clips))
