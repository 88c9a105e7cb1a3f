"""Which run a method's name stands for, with any search that must decide that first, and the job that trains it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from avlearn.config.methods.registry import METHODS
from avlearn.config.variants import in_words
from avlearn.dag.job import Job, Once, jobs
from avlearn.dag.project import Project
from avlearn.dag.runs import make_run
from avlearn.dag.search import Candidate, Search
from avlearn.datasets.protocol import phase_sizes
from avlearn.errors import UserError
from avlearn.extractors.backbone import usable_backbones
from avlearn.hashing import canonical
from avlearn.store import paths
from avlearn.store.choice import Choice
from avlearn.store.plan_file import Plan
from avlearn.store.run import Run
from avlearn.studies.catalogue import STUDIES, Arm

Awaiting = Callable[..., object]  # given a choice's wildcards. In the Snakefile it is the checkpoint, and raises.


def unchosen(method: str, **others: Any) -> None:
    raise UserError(f"The settings of {method} have not been chosen yet.")


class Training:
    def __init__(self, project: Project, await_choice: Awaiting) -> None:
        self._project, self._config, self._await_choice = project, project.config, await_choice
        self._by_arm: dict[str, Run] = {}
        self._by_folder: dict[tuple[str, str], Run] = {}  # with base phases
        self._searches: dict[tuple[str, int, str, str], Search] = {}
        self._tried: dict[str, str] = {}  # by the digest of a search's run: its variant and values, in words
        self._choice = cache(Choice.load)

    def run(self, dataset: str, increments: int, arm: Arm, seed: int) -> Run:
        name, changes = arm
        if search := self.search(dataset, increments, name):
            if not search.file.exists():
                self._await_choice(**search.wildcards)
            changes = self._choice(search.file).chosen | changes
        return self._run(dataset, self._project.plan(dataset), increments, (name, changes), seed)

    def _run(self, dataset: str, plan: Plan, increments: int, arm: Arm, seed: int) -> Run:
        """With exactly the arm's changes."""
        settings = self._project.dataset(dataset)
        if settings.positive:
            raise UserError(
                f"{dataset} has a `positive` label, so its target is {paths.detection(dataset)}. "
                "To learn its classes in phases too, list it again under another name, without that key."
            )
        if (key := canonical([dataset, increments, arm, seed, plan.view_digest])) not in self._by_arm:
            method = self._config.method(arm[0], settings, arm[1])
            run = make_run(dataset, settings, self._plan_for(dataset, plan, arm), *method, seed, increments)
            self._by_arm[key] = run
            for each in filter(None, (run, run.base)):
                self._by_folder[dataset, each.folder.name] = each
                if self._config.variant(arm[0]).search:
                    self._tried.setdefault(each.folder.name, f"{arm[0]} ({in_words(arm[1])})")
        return self._by_arm[key]

    def _plan_for(self, dataset: str, plan: Plan, arm: Arm) -> Plan:
        """With only the arm's backbones, since a store also holds those that other variants name."""
        settings = self._project.dataset(dataset)
        own = self._config.features_of(arm[0], settings, arm[1])
        if settings.npy and not own:
            return plan
        features, stored = own or settings.features, {(each.stream, each.name): each for each in plan.backbones}
        for stream, choice in features.choices() if own else []:
            if (stream, choice.name(stream)) not in stored:
                cure = f"names among its `npy`: {', '.join(name for _, name in stored)}"
                raise UserError(
                    f"{arm[0]} reads {choice.name(stream)} as its {stream}, which {dataset} lacks. "
                    + (f"Its `features` may give only the {cure}." if settings.npy else "List it under `methods`.")
                )
        names = [(stream, choice.name(stream)) for stream, choice in features.choices(with_activations=True)]
        return plan.model_copy(update={"backbones": [stored[name] for name in names if name in stored]})

    def has_backbones(self, dataset: str, arm: Arm) -> bool:
        plan = self._project.plan(dataset)
        arms = ((arm[0], changes | arm[1]) for changes in self._config.variant(arm[0]).candidates())
        return all(
            usable_backbones(
                self._config.method(name, self._project.dataset(dataset), changes)[1],
                self._plan_for(dataset, plan, (name, changes)).backbones,
            )
            for name, changes in arms
        )

    def search(self, dataset: str, increments: int, name: str) -> Search | None:
        if not (variant := self._config.variant(name)).search:
            return None
        plan = self._project.plan(source := self.with_validation(dataset))
        if (key := (dataset, increments, name, plan.view_digest)) not in self._searches:
            seeds = self._project.dataset(dataset).seeds
            candidates = [
                Candidate(changes, [self._run(source, plan, increments, (name, changes), seed) for seed in seeds])
                for changes in variant.candidates()
            ]
            self._searches[key] = Search(dataset, increments, name, plan.clips["val"], candidates)
        return self._searches[key]

    def with_validation(self, dataset: str) -> str:
        """The dataset, or if it has no validation clips, its twin that holds some out of the training clips."""
        if self._project.plan(dataset).clips["val"]:
            return dataset
        if not self._project.plan(derived := f"{dataset}.val").clips["val"]:
            raise UserError(
                f"Settings are compared on validation clips, and {dataset} has too few to hold any out: "
                "each class needs two unrelated training clips."
            )
        return derived

    # Methods and studies with equal settings share a run, so its path names none of them.

    def _every_arm(self, dataset: str) -> Iterator[Arm]:
        """All that a target can ask for, the likeliest first."""
        names = [*self._project.dataset(dataset).methods, *self._config.variants, *METHODS]
        arms: list[Arm] = [(name, {}) for name in names]
        arms += [arm for study in STUDIES.values() for arm in study.arms.values()]
        return ((name, tried | changes) for name, changes in arms for tried in self._config.variant(name).candidates())

    def _find(self, dataset: str, protocols: Callable[[], Iterator[int]], seed: int, key: str) -> Run:
        plan = self._project.plan(dataset)
        arms = ((increments, arm) for arm in self._every_arm(dataset) for increments in protocols())
        while (dataset, key) not in self._by_folder:  # as in a cluster's job, which has not seen the target
            increments, arm = next(arms)
            with suppress(UserError):  # an arm or a protocol that does not fit this dataset
                self._run(dataset, plan, increments, arm, seed)
        return self._by_folder[dataset, key]

    def find_run(self, dataset: str, increments: int, seed: int, key: str) -> Run:
        return self._find(dataset, lambda: iter([increments]), seed, key)

    def find_base(self, dataset: str, classes: int, seed: int, key: str) -> Run:
        settings, total = self._project.dataset(dataset), len(self._project.plan(dataset).classes)

        def protocols() -> Iterator[int]:
            """Any one that has a base phase of this size."""
            for increments in range(total - classes + 1):
                with suppress(UserError):
                    if phase_sizes(settings, total, increments)[0] == classes:
                        yield increments
                        return

        return self._find(dataset, protocols, seed, key)

    def names_job(self, dataset: str, backbone_id: str, key: str) -> Once:
        plan, output = self._project.plan(dataset), paths.names(dataset, backbone_id, key)
        backbone = next(backbone for backbone in plan.backbones if backbone.id == backbone_id)
        described, folder = self._project.dataset(dataset).descriptions, self._config.compute.weights_folder
        return Job(jobs.names.main, backbone, sorted(plan.classes), described, folder, output).unless(output)

    def job(self, run: Run, last: int) -> Once:
        device, tried = self._config.compute.device, self._tried.get(run.folder.name)
        return Job(jobs.train.main, run, last, device=device, tried=tried).unless(run.phase_folder(last))
