"""What the rules after the checkpoint ask: which runs a target needs, and the jobs that make and report them."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from avlearn.config.derived import FOLDS
from avlearn.config.methods.registry import METHODS
from avlearn.dag.code import PACKAGE
from avlearn.dag.job import Job, Once, jobs
from avlearn.dag.project import Project
from avlearn.dag.runs import make_base, make_run
from avlearn.datasets.protocol import base_size, class_order, default_increments, memory_size, phase_classes
from avlearn.errors import UserError
from avlearn.extractors.backbone import usable_backbones
from avlearn.hashing import canonical
from avlearn.store import paths
from avlearn.store.run import Comparison, Run
from avlearn.studies.catalogue import STUDIES, Arm
from avlearn.teaching.model_file import has_lessons

MEASURING_STUDIES = ("storage", "lipschitz")
NOT_IN_RESULTS = {
    "root",
    "features",
    "keep_frames",
    "methods",
    "phases",
    "positive",
    "detection",
    "npy",
    "max_unreadable",
}


class Experiments:
    def __init__(self, project: Project) -> None:
        self._project, self._config = project, project.config
        self._runs: dict[str, Run] = {}

    def datasets(self) -> list[str]:
        if not self._config.datasets:
            raise UserError(
                "config.yaml lists no datasets. Add one, or name a target such as results/avk100_5phase.json."
            )
        return list(self._config.datasets)

    def protocols(self, dataset: str) -> list[int]:
        return default_increments(self._project.dataset(dataset), len(self._project.plan(dataset).classes))

    def protocols_in_use(self, dataset: str) -> list[int]:
        """The default ones, and any other that has results and still fits the classes."""
        found, classes = set(self.protocols(dataset)), len(self._project.plan(dataset).classes)
        for file in Path().glob(str(paths.results(dataset, "*"))):
            if (count := file.name.removeprefix(f"{dataset}_").removesuffix("phase.json")).isdecimal():
                with suppress(UserError):
                    base_size(self._project.dataset(dataset), classes, int(count))
                    found.add(int(count))
        return sorted(found)

    def page_inputs(self) -> list[Path]:
        return [file for name in self.datasets() for file in [*paths.training_data(name), *self.results_of(name)]]

    def page_job(self) -> str:
        templates = [file.read_text("utf-8") for file in sorted(PACKAGE.glob("report/page/assets/*.*"))]
        return Job(jobs.page.main, {name: self.results_of(name) for name in self.datasets()}).on_change(templates)

    def results_of(self, dataset: str) -> list[Path]:
        if self._project.dataset(dataset).positive:
            return [paths.detection(dataset)]
        return [paths.results(dataset, increments) for increments in self.protocols_in_use(dataset)]

    # Runs.

    def run(self, dataset: str, increments: int, arm: Arm, seed: int) -> Run:
        plan, settings = self._project.plan(dataset), self._project.dataset(dataset)
        if settings.positive:
            raise UserError(
                f"{dataset} has a `positive` label, so its target is {paths.detection(dataset)}. "
                "To learn its classes in phases too, list it again under another name, without that key."
            )
        key = canonical([dataset, increments, arm, seed, plan.view_digest])
        if key not in self._runs:
            method = self._config.method(arm[0], settings, arm[1])
            self._runs[key] = make_run(dataset, settings, plan, *method, seed, increments)
        return self._runs[key]

    def _every_arm(self, dataset: str) -> Iterator[Arm]:
        """All that a target can ask for, the likeliest first."""
        names = [*self._project.dataset(dataset).methods, *self._config.variants, *METHODS]
        arms: list[Arm] = [(name, {}) for name in names]
        arms += [arm for study in STUDIES.values() for arm in study.arms.values()]
        return (arm for arm in arms if self._has_backbones(dataset, arm))

    def _has_backbones(self, dataset: str, arm: Arm) -> bool:
        settings = self._config.method(arm[0], self._project.dataset(dataset), arm[1])[1]
        return bool(usable_backbones(settings, self._project.plan(dataset).backbones))

    def find_run(self, dataset: str, increments: int, seed: int, key: str) -> Run:
        """The run with this digest. Methods and studies with equal settings share it, so its path names none."""
        runs = (self.run(dataset, increments, arm, seed) for arm in self._every_arm(dataset))
        return next(run for run in runs if run.folder.name == key)

    def find_base(self, dataset: str, classes: int, seed: int, key: str) -> Run:
        plan, settings = self._project.plan(dataset), self._project.dataset(dataset)
        first = class_order(settings, plan.classes, seed)[:classes]
        bases = (
            make_base(dataset, plan, self._config.method(name, settings, changes)[1], seed, first)
            for name, changes in self._every_arm(dataset)
        )
        return next(base for base in bases if base and base.folder.name == key)

    def training_job(self, run: Run, last: int) -> Once:
        return Job(jobs.train.main, run, last, device=self._config.compute.device).unless(run.phase_folder(last))

    def first_run(self, dataset: str, increments: int, method: str) -> Run:
        return self.run(dataset, increments, (method, {}), self._project.dataset(dataset).seeds[0])

    def model_job(self, dataset: str, increments: int, method: str) -> str:
        run = self.first_run(dataset, increments, method)
        if run.method not in METHODS:
            raise UserError(f"{method} is your own code, and a model file holds none. Ask for its phases/ instead.")
        if self._project.dataset(dataset).npy:
            raise UserError(
                f"A model reads videos, and {dataset} is given as .npy features. Ask for its phases/ instead."
            )
        output, memory = paths.model(dataset, increments, method), self._project.dataset(dataset).memory
        if has_lessons(output, phases=increments + 1):  # Snakemake deletes an output before its job starts
            raise UserError(
                f"{output} has been taught more since the workflow made it, and making it again would lose that. "
                "Move it out of models/, or delete it."
            )
        return Job(jobs.model.main, run, output, memory, device=self._config.compute.device).on_change()

    # Results and studies: some arms on some protocols.

    def _configured(self, dataset: str) -> dict[str, Arm]:
        return {name: (name, {}) for name in self._project.dataset(dataset).methods}

    def _runs_of(self, dataset: str, increments: int, arms: dict[str, Arm]) -> dict[str, list[Run]]:
        seeds = self._project.dataset(dataset).seeds
        return {name: [self.run(dataset, increments, arm, seed) for seed in seeds] for name, arm in arms.items()}

    def configured_runs(self, dataset: str, increments: int) -> list[tuple[str, Run]]:
        runs = self._runs_of(dataset, increments, self._configured(dataset))
        return [(name, run) for name, own in runs.items() for run in own]

    def _inputs(self, dataset: str, protocols: list[int], arms: dict[str, Arm]) -> list[Path]:
        markers = {run.marker() for n in protocols for runs in self._runs_of(dataset, n, arms).values() for run in runs}
        return [*paths.training_data(dataset), *sorted(markers)]

    def _comparison(self, dataset: str, increments: int, arms: dict[str, Arm]) -> Comparison:
        settings, classes = self._project.dataset(dataset), self._project.plan(dataset).classes
        shown = settings.model_dump(mode="json", exclude=NOT_IN_RESULTS)
        return Comparison(
            list(accumulate(map(len, phase_classes(settings, classes, increments, seed=0)))),
            shown | {"memory": settings.memory or memory_size(None, len(classes))},
            [
                (name, runs[0].method, [(str(run.folder), str(run.base.folder) if run.base else None) for run in runs])
                for name, runs in self._runs_of(dataset, increments, arms).items()
            ],
        )

    def results_inputs(self, dataset: str, increments: int) -> list[Path]:
        return self._inputs(dataset, [increments], self._configured(dataset))

    def results_job(self, dataset: str, increments: int) -> str:
        comparison = self._comparison(dataset, increments, self._configured(dataset))
        return Job(jobs.results.main, dataset, comparison).on_change()

    def _folds(self, dataset: str) -> list[str]:
        settings = self._project.dataset(dataset)
        if settings.split.ignore_given:
            raise UserError(f"{dataset} has `ignore_given`, so it has no official splits to average.")
        names = [dataset if fold == settings.fold else f"{dataset}.fold{fold}" for fold in FOLDS]
        for name in names:  # so that a dataset without folds is refused before any work starts
            self._project.dataset(name)
        return names

    def folds_inputs(self, dataset: str, increments: int) -> list[Path]:
        return [file for name in self._folds(dataset) for file in self.results_inputs(name, increments)]

    def folds_job(self, dataset: str, increments: int) -> str:
        folds = {name: self._comparison(name, increments, self._configured(name)) for name in self._folds(dataset)}
        return Job(jobs.folds.main, dataset, folds).on_change()

    def _study(self, dataset: str, name: str) -> tuple[str, list[int], dict[str, Arm]]:
        """The dataset that the study's runs are on, their protocols and their arms."""
        study, protocols = STUDIES[name], self.protocols(dataset)
        if study.split == "val" and not self._project.plan(dataset).clips["val"]:
            dataset = self._with_validation(dataset)
        arms = study.arms | (self._configured(dataset) if study.with_configured_methods else {})
        arms = {
            key: arm
            for key, arm in sorted(arms.items(), key=lambda item: item[0] == "joint")
            if self._has_backbones(dataset, arm)
        }
        return dataset, protocols if study.every_protocol else protocols[:1], arms

    def _with_validation(self, dataset: str) -> str:
        if not self._project.plan(derived := f"{dataset}.val").clips["val"]:
            raise UserError(
                f"Settings are compared on validation clips, and {dataset} has too few to hold any out: "
                "each class needs two unrelated training clips."
            )
        return derived

    def study_inputs(self, dataset: str, name: str) -> list[Path]:
        return self._inputs(*self._study(dataset, name))

    def study_job(self, dataset: str, name: str) -> str:
        source, protocols, arms = self._study(dataset, name)
        comparisons = [self._comparison(source, n, arms)._replace(split=STUDIES[name].split) for n in protocols]
        measured = self.first_run(dataset, protocols[0], "had") if name in MEASURING_STUDIES else None
        return Job(jobs.study.main, dataset, name, source, comparisons, measured).on_change()

    def study_pages_job(self, dataset: str, page: str) -> str:
        return Job(jobs.study_pages.main, dataset, page).on_change()
