"""From the answers at each step of a video to the stretches in which a class happens."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from avlearn.teaching.steps import Step

LOWER_ODDS = 0.5  # a stretch goes on while the odds are this share of those that it takes to count
GAP_SECONDS, SHORTEST_SECONDS = 1.5, 1.5


@dataclass
class Stretch:
    number: int  # of its class
    start: float
    end: float
    # Each is summed over its steps, by their seconds.
    seconds: float = 0.0
    known: float = 0.0
    score: float = 0.0

    def add(self, step: Step) -> None:
        self.end, seconds = step.end, step.end - step.start
        self.seconds += seconds
        self.known += seconds * step.known
        self.score += seconds * step.known * step.probabilities[self.number].item()


def stretches(steps: Iterable[Step], threshold: float, shortest: float = SHORTEST_SECONDS) -> Iterator[Stretch]:
    """In order, each as soon as it has ended. One counts if its mean probability of a known class is `threshold`."""
    lower = LOWER_ODDS * threshold / (LOWER_ODDS * threshold + 1 - threshold)
    current: Stretch | None = None

    def finished(stretch: Stretch | None) -> list[Stretch]:
        return (
            [stretch]
            if stretch and stretch.seconds >= shortest and stretch.known >= threshold * stretch.seconds
            else []
        )

    for step in steps:
        number, is_known = int(step.probabilities.argmax()), step.known >= lower
        if current and (step.start - current.end > GAP_SECONDS or (is_known and number != current.number)):
            yield from finished(current)
            current = None
        if is_known:
            (current := current or Stretch(number, step.start, step.end)).add(step)
    yield from finished(current)
