"""A search: the runs that try each combination of a variant's values, and the file that records the best."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from avlearn.dag.job import Job, Once, jobs
from avlearn.hashing import digest
from avlearn.store import paths
from avlearn.store.run import Run


class Candidate(NamedTuple):
    settings: dict[str, Any]
    runs: list[Run]  # one for each seed


@dataclass(frozen=True)
class Search:
    dataset: str  # that the choice is for, which the runs are on only if it has validation clips of its own
    increments: int
    method: str
    val_clips: int
    candidates: list[Candidate]

    @cached_property
    def wildcards(self) -> dict[str, Any]:
        key = digest([(each.settings, [str(run.folder) for run in each.runs]) for each in self.candidates])
        return {"dataset": self.dataset, "increments": self.increments, "method": self.method, "digest": key}

    @property
    def file(self) -> Path:
        return paths.choice(**self.wildcards)

    def inputs(self) -> list[Path]:
        """The features are ancient to the runs. Unless they are plain here, remaking them hides all that follows."""
        markers = {run.marker() for candidate in self.candidates for run in candidate.runs}
        return [*paths.training_data(self.candidates[0].runs[0].dataset), *sorted(markers)]

    def job(self) -> Once:
        first = self.candidates[0].runs
        seeds = [run.folder.parent for run in first]
        runs = [(each.settings, " ".join(run.folder.name for run in each.runs)) for each in self.candidates]
        choosing = Job(jobs.choose.main, self.file, first[0].dataset, self.increments, self.val_clips, seeds, runs)
        return choosing.unless(self.file)
