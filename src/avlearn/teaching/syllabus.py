"""Which classes a model has after a lesson, and whether it can have them."""

import logging
from typing import NamedTuple

from avlearn.config.features import COMMANDS_PRESET
from avlearn.config.methods import MethodSettings
from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone
from avlearn.teaching.choices import RIDGES, keeps_no_exemplars
from avlearn.teaching.lesson import Lesson, Material
from avlearn.teaching.model import Model
from avlearn.teaching.taught import BACKGROUND

log = logging.getLogger(__name__)


class Syllabus(NamedTuple):
    classes: list[str]  # the old ones first
    described: dict[str, list[str]]
    changed: list[str]  # those that are new, or have new descriptions
    hidden: list[str]


def syllabus_of(old: Model | None, material: Material, lesson: Lesson, settings: MethodSettings) -> Syllabus:
    before, given = old and old.description, {*lesson.labels, *material.named}
    known, earlier, hidden = (before.classes, before.descriptions, before.hidden) if before else ([], {}, [])
    classes = known + sorted(given - set(known))
    if len(classes) < 2:
        if material.data is None:
            raise UserError("A new model needs two classes to choose between. Give another name.")
        raise UserError(
            f"{material.data} holds one class, and a new model needs two. Give the folder above the class folders."
        )
    again = sorted({clip.label for clip in lesson.clips} & set(known))
    if again and keeps_no_exemplars(settings):
        raise UserError(f"This model keeps no exemplars, so more clips of '{again[0]}' would erase its other classes.")
    if old and set(again) - old.taught.keys() and not settings.reads_names:
        log.info("This model has no list of the clips that it first learnt, so all of these count as new.")
    described = earlier | {label: texts for label, texts in material.named.items() if texts}
    changed = [label for label in classes if label not in known or described.get(label) != earlier.get(label)]
    # A removed class that is taught again is predicted again.
    return Syllabus(classes, described, changed, sorted((set(hidden) - given) | ({BACKGROUND} & given)))


def reads_no_names(method: str, backbones: list[Backbone], is_old: bool) -> UserError:
    if method not in RIDGES:
        cause = f"only `ridge` reads them, and this model's method is {method}"
    elif any(backbone.has_text_side for backbone in backbones):
        cause = "this model was made to learn from clips alone"
    else:
        cause = f"none of this model's backbones has a text side, as SigLIP in the preset `{COMMANDS_PRESET}` has"
    cure = (
        "Teach it from clips, or learn a new model without --from" if is_old else "Leave the options at their defaults"
    )
    return UserError(f"Classes cannot be taught by name here: {cause}. {cure}.")
