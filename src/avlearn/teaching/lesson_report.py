"""What a lesson tells its user."""

import numpy as np
from torch import Tensor

from avlearn.phrases import counted
from avlearn.teaching.lesson import Lesson
from avlearn.teaching.model import Model
from avlearn.teaching.review import Review, review_of
from avlearn.teaching.taught import BACKGROUND


def lesson_review(model: Model, lesson: Lesson, units: list[int], rows: list[int], scores: Tensor) -> Review | None:
    places = {label: place for place, label in enumerate(model.classes)}
    probabilities = model.shown(model.calibration.logits(scores, model.learner)).numpy()
    kept = [k for k, row in enumerate(rows) if lesson.clips[row].label in places]
    clips, own_units = [lesson.clips[rows[k]] for k in kept], np.array([units[rows[k]] for k in kept])
    labels = np.array([places[clip.label] for clip in clips])
    return review_of(model.classes, [clip.name for clip in clips], labels, probabilities[kept], own_units)


def lesson_summary(model: Model, lesson: Lesson, new: int, changed: int) -> str:
    background = sum(clip.label == BACKGROUND for clip in lesson.clips)
    passed = f", and passed over {lesson.repeated:,} that it had been taught" if lesson.repeated else ""
    learnt = counted(len(lesson.clips), "clip") if lesson.clips or passed else counted(changed, "name")
    learnt += f", {background:,} of them background" * bool(background)
    summary = f"Learnt {learnt}{passed}. The model knows {counted(len(model.classes), 'class')}, {new} of them new."
    only_named = len(set(model.classes) - model.taught.keys()) if model.learner.settings.reads_names else 0
    summary += f" It has no clips of {only_named}." * (0 < only_named < len(model.classes))
    return "\n".join([summary, *(model.review.lines() if model.review else [])])
