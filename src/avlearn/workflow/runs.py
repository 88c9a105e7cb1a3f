"""A training run's specification, and the digest that it is stored under. Imports no torch."""

import sys
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from avlearn.config.methods import METHODS, MethodSettings, Training, divides_memory
from avlearn.config.plugins import method_class
from avlearn.config.schema import Dataset
from avlearn.datasets.protocol import memory_size, phase_classes
from avlearn.errors import UserError
from avlearn.extractors.backbone import backbones_for
from avlearn.hashing import digest
from avlearn.workflow import paths
from avlearn.workflow.code import imports_digest
from avlearn.workflow.plan import Plan


class Run(BaseModel):
    dataset: str
    data_digest: str
    backbones: list[str]  # ids
    method: str
    settings: dict[str, Any]
    seed: int
    phases: list[list[str]]  # each phase's new classes
    memory: int
    code: str
    base: "Run | None" = None  # the shared base phase that this run starts from
    is_base: bool = False
    activations: list[str] = Field(default=[], exclude=True)  # those of `backbones` whose last layers it trains

    @property
    def increments(self) -> int:
        return len(self.phases) - 1

    @property
    def folder(self) -> Path:
        key = digest(self.model_dump(mode="json"))
        if self.is_base:
            return paths.base_run(self.dataset, len(self.phases[0]), self.seed, key)
        return paths.run(self.dataset, self.increments, self.seed, key)

    def argument(self) -> dict[str, Any]:
        """What a job needs to open this run."""
        fields = self.model_dump(mode="json", exclude={"base"})
        tails = {key: str(paths.tail(key)) for key in self.activations}
        return fields | {"view": str(paths.view("features", self.dataset)), "tails": tails}

    def marker(self, phase: int | None = None) -> Path:
        return paths.trained(self.folder, self.increments if phase is None else phase)

    def base_markers(self) -> list[Path]:
        return [self.base.marker()] if self.base else []

    def marker_for(self, phase: int) -> Path:
        """A marker that vouches for this phase: the whole run's if that is done, so that nothing starts again."""
        if phase > self.increments:
            raise UserError(f"There is no phase {phase}: the phases are numbered 0 to {self.increments}.")
        return self.marker() if self.marker().exists() else self.marker(phase)

    def phase_folder(self, phase: int) -> Path:
        return self.folder / f"phase{phase}"


@cache
def _code(method: str) -> str:
    """Editing a method's file reruns that method; editing what it imports reruns all that import it."""
    if method in METHODS:
        own = imports_digest(METHODS[method][0].partition(":")[0])
    else:
        module = sys.modules[method_class(method).__module__]
        file = Path(module.__file__ or "")
        own = imports_digest(module.__name__, file.parents[module.__name__.count(".") + (file.stem == "__init__")])
    return digest(own, imports_digest("avlearn.workflow.training"))


def _trains_plain_base(method: str) -> bool:
    """A built-in method's settings say whether it does; a user's class is asked."""
    return method in METHODS or getattr(method_class(method), "trains_plain_base", lambda: False)()


def make_run(
    name: str, dataset: Dataset, plan: Plan, method: str, settings: MethodSettings, seed: int, increments: int
) -> Run:
    phases, backbones = phase_classes(dataset, plan.classes, increments, seed), backbones_for(settings, plan.backbones)
    return Run(
        dataset=name,
        data_digest=plan.data_digest,
        backbones=[backbone.id for backbone in backbones],
        activations=[backbone.id for backbone in backbones if backbone.choice.activations],
        method=method,
        settings=settings.model_dump(mode="json"),
        seed=seed,
        phases=phases,
        memory=memory_size(dataset.memory, len(plan.classes)) if divides_memory(settings) else 0,
        code=_code(method),
        base=make_base(name, plan, settings, seed, phases[0]) if _trains_plain_base(method) else None,
    )


def make_base(name: str, plan: Plan, settings: MethodSettings, seed: int, classes: list[str]) -> Run | None:
    """The base phase, described without anything that only later phases read."""
    if not (isinstance(settings, Training) and settings.shares_base):
        return None
    return Run(
        dataset=name,
        data_digest=plan.data_digest,
        backbones=[
            backbone.id for backbone in backbones_for(settings, plan.backbones) if not backbone.choice.activations
        ],
        method="finetune",
        settings=settings.model_dump(mode="json", include=set(Training.model_fields)),
        seed=seed,
        phases=[classes],
        memory=0,
        code=_code("finetune"),
        is_base=True,
    )
