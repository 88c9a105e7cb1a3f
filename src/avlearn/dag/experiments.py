"""What the rules after the checkpoint ask: which runs a target needs, and the jobs that make and report them."""

from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from avlearn.config.derived import FOLDS
from avlearn.config.variants import in_words
from avlearn.dag.code import PACKAGE
from avlearn.dag.job import Job, jobs
from avlearn.dag.project import Project
from avlearn.dag.training import Awaiting, Training, unchosen
from avlearn.datasets.protocol import default_increments, memory_size, phase_sizes
from avlearn.errors import UserError
from avlearn.store import paths
from avlearn.store.run import About, Comparison, Run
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
    def __init__(self, project: Project, await_choice: Awaiting = unchosen) -> None:
        self._project, self._config = project, project.config
        self.training = Training(project, await_choice)

    def datasets(self) -> list[str]:
        if not self._config.datasets:
            raise UserError(
                "config.yaml lists no datasets. Add one, or name a target such as results/avk100_5phase.json."
            )
        return list(self._config.datasets)

    def protocols(self, dataset: str) -> list[int]:
        settings = self._project.dataset(dataset)
        # Snakemake does not come back to a job that it first meets after a checkpoint and that waits for another,
        # which is up to date. So whoever lists the protocols waits for the plan that their searches need.
        if any(self._config.variant(name).search for name in settings.methods):
            self.training.with_validation(dataset)
        return default_increments(settings, len(self._project.plan(dataset).classes))

    def protocols_in_use(self, dataset: str) -> list[int]:
        """The default ones, and any other that has results and still fits the classes."""
        found, classes = set(self.protocols(dataset)), len(self._project.plan(dataset).classes)
        for file in Path().glob(str(paths.results(dataset, "*"))):
            if (count := file.name.removeprefix(f"{dataset}_").removesuffix("phase.json")).isdecimal():
                with suppress(UserError):
                    phase_sizes(self._project.dataset(dataset), classes, int(count))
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

    def first_run(self, dataset: str, increments: int, method: str) -> Run:
        return self.training.run(dataset, increments, (method, {}), self._project.dataset(dataset).seeds[0])

    def model_job(self, dataset: str, increments: int, method: str) -> str:
        run = self.first_run(dataset, increments, method)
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
        described = self._project.dataset(dataset).descriptions if run.names else {}
        return Job(jobs.model.main, run, output, memory, described, device=self._config.compute.device).on_change()

    # Results and studies: some arms on some protocols.

    def _configured(self, dataset: str) -> dict[str, Arm]:
        return {name: (name, {}) for name in self._project.dataset(dataset).methods}

    def _runs_of(self, dataset: str, increments: int, arms: dict[str, Arm]) -> dict[str, list[Run]]:
        seeds = self._project.dataset(dataset).seeds
        return {
            name: [self.training.run(dataset, increments, arm, seed) for seed in seeds] for name, arm in arms.items()
        }

    def configured_runs(self, dataset: str, increments: int) -> list[tuple[str, Run]]:
        """While a method's settings are still to be chosen, the runs that will decide them stand in its place."""
        runs, seeds = list[tuple[str, Run]](), self._project.dataset(dataset).seeds
        for name, arm in self._configured(dataset).items():
            if (search := self.training.search(dataset, increments, name)) and not search.file.exists():
                runs += [(f"{name} with {in_words(c.settings)}", run) for c in search.candidates for run in c.runs]
            else:
                runs += [(name, self.training.run(dataset, increments, arm, seed)) for seed in seeds]
        return runs

    def _inputs(self, dataset: str, protocols: list[int], arms: dict[str, Arm]) -> list[Path]:
        """Open choices are listed, not awaited, so that searches go on together. Snakemake asks again after each."""
        files = set[Path]()
        for increments in protocols:
            for arm in arms.values():
                search = self.training.search(dataset, increments, arm[0])
                files.update([search.file] if search else [])
                if not search or search.file.exists():
                    files.update(run.marker() for run in self._runs_of(dataset, increments, {"": arm})[""])
        return [*paths.training_data(dataset), *sorted(files)]

    def _about(self, dataset: str, increments: int, name: str, arm: Arm) -> About:
        search, run = (
            self.training.search(dataset, increments, arm[0]),
            self._runs_of(dataset, increments, {name: arm})[name][0],
        )
        own = [backbone.name for backbone in self._project.plan(dataset).backbones if backbone.id in run.backbones]
        return About(
            title=self._config.variant(name).title if arm == (name, {}) else None,
            backbones=own,
            reads_names=bool(run.names),
            choice=search.file if search else None,
        )

    def _comparison(self, dataset: str, increments: int, arms: dict[str, Arm]) -> Comparison:
        settings, classes = self._project.dataset(dataset), self._project.plan(dataset).classes
        shown = settings.model_dump(mode="json", exclude=NOT_IN_RESULTS)
        return Comparison(
            list(accumulate(phase_sizes(settings, len(classes), increments))),
            shown | {"memory": settings.memory or memory_size(None, len(classes))},
            [
                (name, runs[0].method, [(str(run.folder), str(run.base.folder) if run.base else None) for run in runs])
                for name, runs in self._runs_of(dataset, increments, arms).items()
            ],
            about={name: self._about(dataset, increments, name, arm) for name, arm in arms.items()},
        )

    def results_inputs(self, dataset: str, increments: int) -> list[Path]:
        return self._inputs(dataset, [increments], self._configured(dataset))

    def results_job(self, dataset: str, increments: int) -> str:
        comparison = self._comparison(dataset, increments, self._configured(dataset))
        return Job(jobs.results.main, dataset, comparison).on_change()

    def losses_job(self, dataset: str, increments: int) -> str:
        comparison = self._comparison(dataset, increments, self._configured(dataset))
        return Job(jobs.losses.main, dataset, comparison).on_change()

    def protocols_compared(self) -> list[tuple[str, int]]:
        """Every configured dataset that is learnt in phases, with each of its protocols."""
        names = [name for name in self.datasets() if not self._project.dataset(name).positive]
        return [(name, increments) for name in names for increments in self.protocols(name)]

    def comparison_inputs(self) -> list[Path]:
        if not (protocols := self.protocols_compared()):
            raise UserError("Every dataset in config.yaml has a `positive` label, so there are no methods to compare.")
        return [paths.results(*protocol) for protocol in protocols]

    def comparison_job(self) -> str:
        return Job(jobs.comparison.main, self.comparison_inputs()).on_change()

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
        dataset = self.training.with_validation(dataset) if study.split == "val" else dataset
        arms = study.arms | (self._configured(dataset) if study.with_configured_methods else {})
        arms = {
            key: arm
            for key, arm in sorted(arms.items(), key=lambda item: item[0] == "joint")
            if self.training.has_backbones(dataset, arm)
        }
        return dataset, protocols if study.every_protocol else protocols[:1], arms

    def study_inputs(self, dataset: str, name: str) -> list[Path]:
        return self._inputs(*self._study(dataset, name))

    def study_job(self, dataset: str, name: str) -> str:
        source, protocols, arms = self._study(dataset, name)
        comparisons = [self._comparison(source, n, arms)._replace(split=STUDIES[name].split) for n in protocols]
        measured = self.first_run(dataset, protocols[0], "had") if name in MEASURING_STUDIES else None
        return Job(jobs.study.main, dataset, name, source, comparisons, measured).on_change()

    def study_pages_job(self, dataset: str, page: str) -> str:
        return Job(jobs.study_pages.main, dataset, page).on_change()
