"""A training run's specification, and the digest that it is stored under. Imports no torch."""

from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field

from avlearn.errors import UserError
from avlearn.hashing import digest
from avlearn.store import paths


class Run(BaseModel):
    dataset: str
    data_digest: str
    backbones: list[str]  # ids
    activations: list[str] = []  # those of `backbones` whose last layers it trains
    # For a method that reads names, by backbone id: the file with the classes' vectors, in the order of their labels.
    names: dict[str, Path] = Field(default_factory=dict, exclude_if=lambda files: not files)
    method: str
    settings: dict[str, Any]
    seed: int
    phases: list[list[str]]  # each phase's new classes
    memory: int
    code: dict[str, str]  # a digest for each module
    base: "Run | None" = None  # the shared base phase that this run starts from
    is_base: bool = False

    @property
    def increments(self) -> int:
        return len(self.phases) - 1

    @cached_property
    def folder(self) -> Path:
        key = digest(self.model_dump(mode="json"))
        if self.is_base:
            return paths.base_run(self.dataset, len(self.phases[0]), self.seed, key)
        return paths.run(self.dataset, self.increments, self.seed, key)

    def marker(self, phase: int | None = None) -> Path:
        return paths.trained(self.folder, self.increments if phase is None else phase)

    def base_markers(self) -> list[Path]:
        return [self.base.marker()] if self.base else []

    def marker_for(self, phase: int) -> Path:
        """The marker file that shows this phase to be trained. A finished run gives its own, so no job starts again."""
        if phase > self.increments:
            raise UserError(f"There is no phase {phase}: the phases are numbered 0 to {self.increments}.")
        return self.marker() if self.marker().exists() else self.marker(phase)

    def phase_folder(self, phase: int) -> Path:
        return self.folder / f"phase{phase}"


class About(BaseModel):
    """What a table says of a row, beyond its runs."""

    title: str | None = None
    backbones: list[str] = []  # the names of those that it reads
    reads_names: bool = False
    choice: Path | None = None  # the record of its search


class Comparison(NamedTuple):
    """The runs behind one table of results."""

    classes: list[int]  # how many are known after each phase
    settings: dict[str, Any]  # the dataset's
    rows: list[tuple[str, str, list[tuple[str, str | None]]]]  # a name, its method, and each seed's run and base folder
    split: Literal["val", "test"] = "test"  # the clips that the runs are measured on
    about: dict[str, About] | None = None  # by name
