"""A training run's specification, and the digest that it is stored under. Imports no torch."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel

from avlearn.config.methods import METHODS, MethodSettings, ReplaySettings, Training
from avlearn.config.schema import Dataset
from avlearn.datasets.protocol import memory_size, phase_classes
from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone
from avlearn.hashing import digest, imports_digest
from avlearn.workflow import paths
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

    @property
    def increments(self) -> int:
        return len(self.phases) - 1

    @property
    def folder(self) -> Path:
        key = digest(self.model_dump(mode="json"))
        if self.is_base:
            return paths.base_run(self.dataset, len(self.phases[0]), self.seed, key)
        return paths.run(self.dataset, self.increments, self.seed, key)

    def marker(self, phase: int | None = None) -> Path:
        return paths.trained(self.folder, self.increments if phase is None else phase)

    def phase_folder(self, phase: int) -> Path:
        return self.folder / f"phase{phase}"


def backbones_for(settings: MethodSettings, backbones: list[Backbone]) -> list[Backbone]:
    used = [backbone for backbone in backbones if settings.modality in ("both", backbone.modality)]
    if not used:
        raise UserError(f"A method has `modality: {settings.modality}`, but no backbone reads the {settings.modality}.")
    return used


def _code(method: str) -> str:
    """Editing a method's file reruns that method; editing what it imports reruns all that import it."""
    return digest(imports_digest(METHODS[method][0].partition(":")[0]), imports_digest("avlearn.workflow.training"))


def make_run(
    name: str, dataset: Dataset, plan: Plan, method: str, settings: MethodSettings, seed: int, increments: int
) -> Run:
    phases = phase_classes(dataset, plan.classes, increments, seed)
    return Run(
        dataset=name,
        data_digest=plan.data_digest,
        backbones=[backbone.id for backbone in backbones_for(settings, plan.backbones)],
        method=method,
        settings=settings.model_dump(mode="json"),
        seed=seed,
        phases=phases,
        memory=memory_size(dataset, len(plan.classes)) if isinstance(settings, ReplaySettings) else 0,
        code=_code(method),
        base=make_base(name, plan, settings, seed, phases[0]),
    )


def make_base(name: str, plan: Plan, settings: MethodSettings, seed: int, classes: list[str]) -> Run | None:
    """The base phase, described without anything that only later phases read."""
    if not (isinstance(settings, Training) and settings.shares_base):
        return None
    return Run(
        dataset=name,
        data_digest=plan.data_digest,
        backbones=[backbone.id for backbone in backbones_for(settings, plan.backbones)],
        method="finetune",
        settings=settings.model_dump(mode="json", include=set(Training.model_fields)),
        seed=seed,
        phases=[classes],
        memory=0,
        code=_code("finetune"),
        is_base=True,
    )
