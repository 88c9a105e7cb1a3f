"""What cross-validation on a lesson's own clips says of the model, and of the clips' labels."""

from dataclasses import dataclass

import numpy as np

from avlearn.confidence import rounded_outwards
from avlearn.phrases import counted, listed
from avlearn.report.classification import accuracy_of, class_figures, worst_mistakes
from avlearn.report.intervals import interval

FEWEST_CLIPS, WEAKEST, DOUBTFUL = 4, 3, 5
SURE = 0.8  # of another class, for a label to look wrong


@dataclass(frozen=True)
class Review:
    """The end of a lesson: how copies of the model did on clips of that lesson which they had not been taught.

    Attributes:
        clips: How many clips were held out in turn.
        accuracy: The percentage of those that were labelled rightly.
        interval: Its 95% interval, which is NaN if all the clips are related.
        recall: That percentage for each class, from the lowest up.
        doubtful: The clips whose labels look wrong, from the worst down. Each has its `clip` and `label`, and the
            class that it was `taken_for`, with the `probability` of that.
    """

    clips: int
    accuracy: float
    interval: tuple[float, float]
    recall: dict[str, float]
    doubtful: list[dict[str, object]]

    def lines(self) -> list[str]:
        ends = "" if np.isnan(self.interval[0]) else "{:.0f} to {:.0f}".format(*rounded_outwards(self.interval, 0))
        lines = [
            f"In cross-validation on {counted(self.clips, 'clip')} of this lesson, {self.accuracy:.0f}% are right"
            + (f" (95% interval {ends})." if ends else ".")
        ]
        if weak := [f"{label} ({recall:.0f}%)" for label, recall in self.recall.items() if recall < 100][:WEAKEST]:
            lines.append(f"It is weakest on {listed(weak)}.")
        if self.doubtful:
            shown = f" (the first {DOUBTFUL} of {len(self.doubtful):,})" * (len(self.doubtful) > DOUBTFUL)
            lines.append(f"Labels that look wrong{shown}:")
            words = "  {clip} is labelled {label}, but looks like {taken_for} ({probability:.0%})"
            lines += [words.format(**each) for each in self.doubtful[:DOUBTFUL]]
        return lines


def review_of(
    classes: list[str], names: list[str], labels: np.ndarray, probabilities: np.ndarray, units: np.ndarray
) -> Review | None:
    """Each argument but the first has a row for each held-out clip."""
    if len(labels) < FEWEST_CLIPS or len(classes) < 2:
        return None
    estimate = accuracy_of(labels, probabilities)
    recall = {each["label"]: each["recall"] for each in class_figures(classes, labels, probabilities) if each["clips"]}
    return Review(
        len(labels),
        estimate.value,
        interval([estimate], units),
        dict(sorted(recall.items(), key=lambda pair: pair[1])),
        [each for each in worst_mistakes(classes, names, labels, probabilities) if each["probability"] >= SURE],
    )
