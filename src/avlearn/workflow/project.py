"""What the rules ask of a working directory: each job's inputs and its one JSON parameter.

Snakemake compares parameters without their names and does not look at imported code. So a job is
one canonical JSON string, holding its arguments and digests of whatever else should rerun it.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from avlearn.config.builtin import BUILTIN_DATASETS
from avlearn.config.features import BackboneChoice, Stream
from avlearn.config.methods import METHODS
from avlearn.config.schema import Config
from avlearn.datasets.listing import list_dataset, stamp
from avlearn.datasets.protocol import class_order, default_increments
from avlearn.errors import UserError
from avlearn.files import read_json
from avlearn.hashing import canonical, digest, imports_digest
from avlearn.store.ledger import Kind, Ledger
from avlearn.workflow import paths
from avlearn.workflow.plan import Plan
from avlearn.workflow.runs import Run, make_base, make_run


def job(call: str, arguments: dict[str, Any], *triggers: object, unless: Path | None = None) -> str:
    """A call that is skipped if `unless` exists; any other reruns when its code or `triggers` change."""
    if unless:
        return canonical({"call": call, "arguments": arguments, "unless": str(unless)})
    code = imports_digest(f"avlearn.workflow.{call.partition('.')[0]}")
    return canonical({"call": call, "arguments": arguments, "state": digest(code, triggers)})


class Project:
    def __init__(self, values: dict[str, Any], await_plan: Callable[[Kind, str], object]) -> None:
        """`await_plan` is the checkpoint: it raises, for Snakemake to catch, until that plan is up to date."""
        self.config = Config.parse(values)
        self._await_plan = await_plan
        self.dataset = cache(self.config.dataset)
        self._fingerprint = cache(lambda name: list_dataset(self.dataset(name).files()).fingerprint)
        self._load_plan = cache(lambda path, _stamp: Plan.load(path))
        self._runs: dict[tuple[str, str, int, int, str], Run] = {}

    def plan(self, dataset: str, kind: Kind = "features") -> Plan:
        self._await_plan(kind, dataset)
        return self._load_plan(paths.plan(kind, dataset), stamp(paths.plan(kind, dataset)))

    def default_targets(self) -> list[Path]:
        if not self.config.datasets:
            raise UserError(
                "config.yaml lists no datasets. Add one, or name a target such as results/avk100_5phase.json."
            )
        return [
            paths.results(name, increments)["json"]
            for name in self.config.datasets
            for increments in default_increments(self.dataset(name), len(self.plan(name).classes))
        ]

    # Up to the checkpoint.

    def _backbones(self, dataset: str) -> dict[str, tuple[Stream, BackboneChoice]]:
        return {
            f"{choice.name}-{digest(stream, choice.model_dump())[:8]}": (stream, choice)
            for stream, choice in self.dataset(dataset).features.choices()
        }

    def backbone_files(self, dataset: str) -> list[str]:
        return [str(paths.backbone(key)) for key in self._backbones(dataset)]

    def weights_job(self, key: str) -> str:
        known = {k: v for name in [*self.config.datasets, *BUILTIN_DATASETS] for k, v in self._backbones(name).items()}
        stream, choice = known[key]
        compute = self.config.compute
        folder = Path(compute.weights_dir).expanduser()
        local = [Path(choice.weights).expanduser()] if choice.weights else []
        local += sorted([*folder.glob(f"{choice.model}-*"), *folder.glob(f"**/{choice.model}/*")])
        arguments = {"key": key, "choice": choice.given(), "stream": stream, "precision": compute.precision}
        return job("extraction.weights", arguments | {"folder": compute.weights_dir}, [stamp(path) for path in local])

    def index_job(self, dataset: str) -> str:
        files = self.dataset(dataset).files()
        arguments = {"dataset": dataset, "files": files.model_dump()}
        return job("planning.index", arguments, str(files.folder.resolve()), self._fingerprint(dataset))

    def plan_job(self, kind: Kind, dataset: str) -> str:
        path = paths.plan(kind, dataset)
        arguments = {
            "dataset": dataset,
            "kind": kind,
            "backbone_files": self.backbone_files(dataset),
            "keep_frames": self.dataset(dataset).keep_frames,
            "batch_clips": self.config.compute.batch_clips,
        }
        return job("planning.plan", arguments, Plan.load(path).lost_batches() if path.exists() else [])

    # Batches and views.

    def kept_frames(self, name: str) -> list[Path]:
        batch = Ledger(paths.STORE, "features").batch(name)
        names = read_json(batch.inputs)["frames"] if not batch.data.exists() else []
        return [Ledger(paths.STORE, "frames").batch(frames).marker for frames in names]

    def batch_job(self, kind: Kind, name: str) -> str:
        batch, compute = Ledger(paths.STORE, kind).batch(name), self.config.compute
        if kind == "frames":
            return job("extraction.decode", {"batch": str(batch.folder)}, unless=batch.data)
        arguments = {"batch": str(batch.folder), "weights_dir": compute.weights_dir, "device": compute.device}
        return job("extraction.extract", arguments, unless=batch.data)

    def batch_markers(self, kind: Kind, dataset: str) -> list[Path]:
        return [batch.marker for batch in self.plan(dataset, kind).batches]

    def view_job(self, kind: Kind, dataset: str) -> str:
        return job("views.view", {"dataset": dataset, "kind": kind}, self.plan(dataset, kind).view_digest)

    # Training and results.

    def run(self, dataset: str, increments: int, method: str, seed: int) -> Run:
        plan, settings = self.plan(dataset), self.dataset(dataset)
        key = (dataset, method, increments, seed, plan.view_digest)
        if key not in self._runs:
            self._runs[key] = make_run(dataset, settings, plan, *self.config.method(method, settings), seed, increments)
        return self._runs[key]

    def _method_names(self, dataset: str) -> list[str]:
        return [*self.dataset(dataset).methods, *self.config.variants, *METHODS]

    def find_run(self, dataset: str, increments: int, seed: int, key: str) -> Run:
        """The run with this digest. Methods with equal settings share it, so its path names none of them."""
        runs = (self.run(dataset, increments, name, seed) for name in self._method_names(dataset))
        return next(run for run in runs if run.folder.name == key)

    def find_base(self, dataset: str, classes: int, seed: int, key: str) -> Run:
        plan, settings = self.plan(dataset), self.dataset(dataset)
        first = class_order(settings, plan.classes, seed)[:classes]
        bases = (
            make_base(dataset, plan, self.config.method(name, settings)[1], seed, first)
            for name in self._method_names(dataset)
        )
        return next(base for base in bases if base and base.folder.name == key)

    def training_inputs(self, run: Run) -> list[Path]:
        return [paths.view("features", run.dataset), *([run.base.marker()] if run.base else [])]

    def training_job(self, run: Run, last: int) -> str:
        arguments = {
            "run": run.model_dump(mode="json", exclude={"base", "code", "is_base", "dataset"}),
            "view": str(paths.view("features", run.dataset)),
            "folder": str(run.folder),
            "base": str(run.base.phase_folder(0)) if run.base else None,
            "last": last,
            "device": self.config.compute.device,
        }
        return job("training.train", arguments, unless=run.phase_folder(last))

    def phase_marker(self, run: Run, phase: int) -> Path:
        if phase > run.increments:
            raise UserError(f"There is no phase {phase}: the phases are numbered 0 to {run.increments}.")
        return run.marker() if run.marker().exists() else run.marker(phase)

    def experiment(self, dataset: str, increments: int) -> dict[str, list[Run]]:
        settings = self.dataset(dataset)
        return {
            name: [self.run(dataset, increments, name, seed) for seed in settings.seeds] for name in settings.methods
        }

    def results_inputs(self, dataset: str, increments: int) -> list[Path]:
        markers = {run.marker() for runs in self.experiment(dataset, increments).values() for run in runs}
        return [paths.view("features", dataset), *sorted(markers)]

    def results_job(self, dataset: str, increments: int) -> str:
        methods = [
            (name, runs[0].method, [(str(run.folder), run.base and str(run.base.folder)) for run in runs])
            for name, runs in self.experiment(dataset, increments).items()
        ]
        settings = self.dataset(dataset).model_dump(
            mode="json", exclude={"root", "features", "training", "keep_frames"}
        )
        arguments = {"dataset": dataset, "increments": increments, "methods": methods, "settings": settings}
        return job("reporting.results", arguments)
