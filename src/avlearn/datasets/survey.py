"""What a layout makes of a dataset's files."""

from dataclasses import dataclass, field

from avlearn.datasets.clip import Clip


@dataclass(frozen=True)
class Survey:
    clips: list[Clip]
    passed_over: dict[str, str] = field(default_factory=dict)  # by path, why it is no clip
    notes: list[str] = field(default_factory=list)  # what was inferred, for the user to check
