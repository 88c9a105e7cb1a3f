"""Working out a run from the config and the plan."""

import sys
from functools import cache
from pathlib import Path

from avlearn.config.methods import MethodSettings, Training, divides_memory
from avlearn.config.methods.registry import METHODS
from avlearn.config.plugins import method_class
from avlearn.config.schema import Dataset
from avlearn.dag.code import PACKAGE, code_digests
from avlearn.datasets.protocol import memory_size, phase_classes
from avlearn.errors import UserError, unknown
from avlearn.extractors.backbone import Backbone, backbones_for
from avlearn.hashing import digest
from avlearn.store import paths
from avlearn.store.plan_file import Plan
from avlearn.store.run import Run


@cache
def _code(method: str) -> dict[str, str]:
    """The method's file and the code that takes it through the phases, with what they use."""
    if method in METHODS:
        own = code_digests(METHODS[method][0].partition(":")[0])
    else:
        module = sys.modules[method_class(method).__module__]
        file = Path(module.__file__ or "")
        own = code_digests(module.__name__, file.parents[module.__name__.count(".") + (file.stem == "__init__")])
    parts = [own, code_digests("avlearn.methods.runs"), code_digests("avlearn.methods.phases")]
    return {name: digest([part.get(name) for part in parts])[:12] for name in sorted(set().union(*parts))}


def _trains_plain_base(method: str) -> bool:
    """A built-in method's settings say whether it does; a user's class is asked."""
    return method in METHODS or getattr(method_class(method), "trains_plain_base", lambda: False)()


def name_files(name: str, dataset: Dataset, plan: Plan, backbones: list[Backbone]) -> dict[str, Path]:
    for label in dataset.descriptions.keys() - set(plan.classes):
        raise UserError(f"datasets.{name}.descriptions: {unknown('class', label, plan.classes)}")
    code = code_digests("avlearn.extraction.names"), (PACKAGE / "extractors/everyday.txt").read_text("utf-8")
    key = digest(sorted(plan.classes), dataset.descriptions, code)
    return {backbone.id: paths.names(name, backbone.id, key) for backbone in backbones if backbone.has_text_side}


def make_run(
    name: str, dataset: Dataset, plan: Plan, method: str, settings: MethodSettings, seed: int, increments: int
) -> Run:
    """`plan` has only the backbones that the method may read."""
    if getattr(settings, "keep_epoch", "last") != "last" and not plan.clips["val"]:
        raise UserError(
            f"`keep_epoch` chooses on validation clips, and {name} has none. "
            "Hold some out of its training clips, with `split: {val: 0.2}` under the dataset."
        )
    phases, backbones = phase_classes(dataset, plan.classes, increments, seed), backbones_for(settings, plan.backbones)
    return Run(
        dataset=name,
        data_digest=plan.data_digest,
        backbones=[backbone.id for backbone in backbones],
        activations=[backbone.id for backbone in backbones if backbone.choice.activations],
        names=name_files(name, dataset, plan, backbones) if settings.reads_names else {},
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
    backbones = [b for b in backbones_for(settings, plan.backbones) if settings.train_cnn or not b.choice.activations]
    return Run(
        dataset=name,
        data_digest=plan.data_digest,
        backbones=[backbone.id for backbone in backbones],
        activations=[backbone.id for backbone in backbones if backbone.choice.activations],
        method="finetune",
        settings=settings.model_dump(mode="json", include=set(Training.model_fields)),
        seed=seed,
        phases=[classes],
        memory=0,
        code=_code("finetune"),
        is_base=True,
    )
