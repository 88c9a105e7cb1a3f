"""What the rules up to the feature store ask of a working directory: their inputs and their jobs."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from avlearn.config.builtin import BUILTIN_DATASETS
from avlearn.config.features import BackboneChoice, Stream
from avlearn.config.schema import Config
from avlearn.datasets.listing import list_dataset, stamp
from avlearn.errors import UserError
from avlearn.extractors.backbone import IMPORTED
from avlearn.files import read_json
from avlearn.hashing import digest
from avlearn.phrases import listed
from avlearn.store.ledger import Kind, Ledger
from avlearn.workflow import invocation, paths
from avlearn.workflow.job import Once, job
from avlearn.workflow.plan import Plan, PlannedBatches


def _plan_token(kind: Kind, dataset: str) -> str:
    """Renewed when the plan, or something that it stands on, is gone: Snakemake looks no further than its target."""
    path = paths.plan(kind, dataset)
    is_void = not (path.exists() and paths.index(dataset).exists()) or PlannedBatches.load(path).is_void()
    return invocation.token(f"{kind}-{dataset}", is_void or paths.view(kind, dataset).with_suffix(".damaged").exists())


class Project:
    def __init__(
        self, values: dict[str, Any], await_plan: Callable[[Kind, str], object], say: Callable[[str], object] = print
    ) -> None:
        """`await_plan` is the checkpoint: it raises, for Snakemake to catch, until that plan is up to date."""
        self.config = Config.parse(values)
        self._await_plan, self._say = await_plan, say
        self._unfetched: dict[str, list[str]] = {}
        self.dataset = cache(self.config.dataset)
        self._listed = cache(self._list)
        self._token = cache(_plan_token)
        self._load_plan = cache(lambda path, _stamp: Plan.load(path))

    def _list(self, dataset: str) -> tuple[str, int]:
        listing = list_dataset(self.dataset(dataset).files())
        return listing.fingerprint, len(listing.stamps)

    def file_count(self, dataset: str) -> int:
        return self._listed(dataset)[1]

    def plan(self, dataset: str, kind: Kind = "features") -> Plan:
        self._await_plan(kind, dataset)
        return self._load_plan(paths.plan(kind, dataset), stamp(paths.plan(kind, dataset)))

    # Up to the checkpoint.

    def backbones(self, dataset: str) -> dict[str, tuple[Stream, BackboneChoice]]:
        settings = self.dataset(dataset)
        with_activations = any(self.config.method(name, settings)[1].needs_activations for name in settings.methods)
        choices = settings.features.timelines() if settings.positive else settings.features.choices(with_activations)
        return {
            f"{choice.name(stream)}-{digest(stream, choice.model_dump(exclude={'timeline'}))[:8]}": (stream, choice)
            for stream, choice in choices
        }

    def backbone_files(self, kind: Kind, dataset: str) -> list[str]:
        if kind == "flow" or self.dataset(dataset).npy:
            return []
        return [str(paths.backbone(key)) for key in self.backbones(dataset)]

    def plan_inputs(self, kind: Kind, dataset: str) -> list[str]:
        files = self.backbone_files(kind, dataset)
        if (unfetched := [file for file in files if not Path(file).exists()]) and dataset not in self._unfetched:
            self._unfetched[dataset] = unfetched
            titles = listed(choice.title for _, choice in self.backbones(dataset).values())
            self._say(f"{dataset} has {self.file_count(dataset):,} videos, and takes its features from {titles}.")
        return files

    def index_inputs(self, dataset: str) -> list[str]:
        """A first index can hash for hours, so it waits until the weights that its plan asked for are in hand."""
        return [] if paths.index(dataset).exists() else self._unfetched.get(dataset, [])

    def weights_job(self, key: str) -> str:
        known: dict[str, tuple[Stream, BackboneChoice]] = {}
        for name in [*self.config.datasets, *BUILTIN_DATASETS]:
            with suppress(UserError):  # a built-in dataset that is not in use need not fit the config's features
                known |= self.backbones(name)
        stream, choice = known[key]
        compute = self.config.compute
        folder = Path(compute.weights_dir).expanduser()
        local = [Path(choice.weights).expanduser(), folder / Path(choice.weights).name] if choice.weights else []
        local += sorted([*folder.glob(f"{choice.model}-*"), *folder.glob(f"**/{choice.model}/*")])
        arguments = {"key": key, "choice": choice.given(), "stream": stream, "precision": compute.precision}
        return job("extraction.weights", arguments | {"folder": compute.weights_dir}, [stamp(path) for path in local])

    def index_job(self, dataset: str) -> str:
        files = self.dataset(dataset).files()
        arguments = {"dataset": dataset, "files": files.model_dump()}
        return job("planning.index", arguments, str(files.folder.resolve()), self._listed(dataset)[0])

    def plan_job(self, kind: Kind, dataset: str) -> str:
        settings = self.dataset(dataset)
        if settings.npy and kind != "features":
            raise UserError(f"{dataset} is given as .npy features, so it has no {kind}.")
        arguments = {
            "dataset": dataset,
            "kind": kind,
            "backbone_files": self.backbone_files(kind, dataset),
            "imported": settings.imported,
            "keep_frames": settings.keep_frames and not (settings.positive or settings.npy),
            "batch_clips": self.config.compute.batch_clips,
            "token": self._token(kind, dataset),
        }
        return job("planning.plan", arguments)

    # Batches and views.

    def source_markers(self, name: str) -> list[Path]:
        """The kept frames and the flow that a batch of features will read."""
        batch = Ledger(paths.STORE, "features").batch(name)
        sources = {} if batch.data.exists() else read_json(batch.inputs)["batches"]
        return [Ledger(paths.STORE, kind).batch(each).marker for kind, names in sources.items() for each in names]

    def batch_job(self, kind: Kind, name: str) -> Once:
        batch, compute = Ledger(paths.STORE, kind).batch(name), self.config.compute
        if kind == "frames":
            return Once("extraction.decode", {"batch": str(batch.folder)}, unless=batch.data)
        if kind == "flow":
            return Once("extraction.flow", {"batch": str(batch.folder), "device": compute.device}, unless=batch.data)
        if not batch.data.exists() and read_json(batch.inputs)["products"][0]["family"] == IMPORTED:
            return Once("exchange.read", {"batch": str(batch.folder)}, unless=batch.data)
        arguments = {"batch": str(batch.folder), "weights_dir": compute.weights_dir, "device": compute.device}
        return Once("extraction.extract", arguments, unless=batch.data)

    def batch_markers(self, kind: Kind, dataset: str) -> list[Path]:
        plan = self.plan(dataset, kind)
        for batch in plan.to_fill():
            batch.claim(invocation.current())
        return [batch.marker for batch in plan.batches]

    def view_job(self, kind: Kind, dataset: str) -> str:
        return job("views.view", {"dataset": dataset, "kind": kind}, self.plan(dataset, kind).view_digest)

    def data_report_job(self, dataset: str) -> str:
        return job("data.report", {"dataset": dataset, "max_unreadable": self.dataset(dataset).max_unreadable})

    def download_job(self, dataset: str) -> str:
        files = self.dataset(dataset).files().model_dump()
        return job("downloading.download", {"dataset": dataset, "files": files, "mirror": self.config.compute.mirror})
