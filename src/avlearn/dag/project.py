"""What the rules up to the feature store ask of a working directory: their inputs and their jobs."""

import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from avlearn.config.builtin import BUILTIN_DATASETS
from avlearn.config.features import BackboneChoice, Stream
from avlearn.config.schema import Config
from avlearn.dag.job import Job, Once, jobs
from avlearn.datasets.layouts import check_layout
from avlearn.datasets.listing import list_dataset, stamp
from avlearn.errors import UserError
from avlearn.files import read_json
from avlearn.hashing import digest
from avlearn.phrases import listed
from avlearn.store import paths
from avlearn.store.ledger import Batch, Kind, Ledger
from avlearn.store.plan_file import Plan, PlannedBatches


def _plan_token(kind: Kind, dataset: str) -> str:
    """A new one when the plan, or something that it stands on, is gone: Snakemake looks no further than its target."""
    path, damaged = paths.plan(kind, dataset), paths.view(kind, dataset).with_suffix(".damaged")
    plan = PlannedBatches.load(path) if path.exists() and paths.index(dataset).exists() else None
    return plan.token if plan and not (plan.is_void() or damaged.exists()) else uuid.uuid4().hex


def records_began() -> Path:
    """A dry run does not write that file, so Snakemake's own folder stands for it."""
    return paths.RECORDS_BEGAN if paths.RECORDS_BEGAN.exists() else paths.STATE.parent


class Project:
    def __init__(self, config: Config, plan: Callable[..., Plan], say: Callable[[str], object] = print) -> None:
        """`plan` takes a dataset and a kind. In the Snakefile it is the checkpoint, and raises until that has run."""
        self.config, self.plan, self.say = config, plan, say
        self.to_fill: set[Batch] = set()  # by the jobs that Snakemake has asked about
        self._unfetched: dict[str, list[Path]] = {}
        self.dataset = cache(self.config.dataset)
        self._listed = cache(self._list)
        self._token = cache(_plan_token)
        for name in config.datasets:
            check_layout(self.dataset(name))

    def _list(self, dataset: str) -> tuple[str, int]:
        listing = list_dataset(self.dataset(dataset).files())
        return listing.fingerprint, len(listing.stamps)

    def file_count(self, dataset: str) -> int:
        return self._listed(dataset)[1]

    # Up to the checkpoint.

    def backbones(self, dataset: str) -> dict[str, tuple[Stream, BackboneChoice]]:
        settings = self.dataset(dataset)
        choices = settings.features.timelines() if settings.positive else self._backbones_to_learn_from(dataset)
        return {
            f"{choice.name(stream)}-{digest(stream, choice.model_dump(exclude={'timeline'}))[:8]}": (stream, choice)
            for stream, choice in choices
        }

    def _backbones_to_learn_from(self, dataset: str) -> list[tuple[Stream, BackboneChoice]]:
        """The dataset's own, and those that its methods name."""
        settings = self.dataset(dataset)
        wanted = settings.features.choices()
        for name in settings.methods:
            for changes in self.config.variant(name).candidates():
                features = self.config.features_of(name, settings, changes) or settings.features
                wanted += features.choices(self.config.method(name, settings, changes)[1].needs_activations)
        by_name: dict[str, tuple[Stream, BackboneChoice]] = {}
        for stream, choice in wanted:
            if by_name.setdefault(choice.name(stream), (stream, choice)) != (stream, choice):
                raise UserError(
                    f"{dataset} and its variants name {choice.name(stream)} twice, with different streams, weights or "
                    "frames. A store has one backbone of each name, so list the dataset again under another name."
                )
        return list(by_name.values())

    def backbone_files(self, kind: Kind, dataset: str) -> list[Path]:
        if kind == "flow" or self.dataset(dataset).npy:
            return []
        return [paths.backbone(key) for key in self.backbones(dataset)]

    def plan_inputs(self, kind: Kind, dataset: str) -> list[Path]:
        files = self.backbone_files(kind, dataset)
        if (unfetched := [file for file in files if not file.exists()]) and dataset not in self._unfetched:
            self._unfetched[dataset] = unfetched
            titles = listed(choice.title for _, choice in self.backbones(dataset).values())
            self.say(f"{dataset} has {self.file_count(dataset):,} videos, and takes its features from {titles}.")
        return files

    def index_inputs(self, dataset: str) -> list[Path]:
        """A first index can hash for hours, so it waits until the weights that its plan asked for are in hand."""
        return [] if paths.index(dataset).exists() else self._unfetched.get(dataset, [])

    def weights_job(self, key: str) -> str:
        known: dict[str, tuple[Stream, BackboneChoice]] = {}
        for name in [*self.config.datasets, *BUILTIN_DATASETS]:
            with suppress(UserError):  # a built-in dataset that is not in use need not fit the config's features
                known |= self.backbones(name)
        stream, choice = known[key]
        folder, precision = self.config.compute.weights_folder, self.config.compute.precision
        local = list(map(stamp, choice.local_files(folder)))
        return Job(jobs.weights.main, key, choice, stream, folder, precision).on_change(local)

    def index_job(self, dataset: str) -> str:
        files = self.dataset(dataset).files()
        return Job(jobs.index.main, dataset, files).on_change(str(files.folder.resolve()), self._listed(dataset)[0])

    def plan_job(self, kind: Kind, dataset: str) -> str:
        settings = self.dataset(dataset)
        if settings.npy and kind != "features":
            raise UserError(f"{dataset} is given as .npy features, so it has no {kind}.")
        return Job(
            jobs.plan.main,
            dataset,
            kind,
            self.backbone_files(kind, dataset),
            settings.imported,
            keep_frames=settings.keep_frames and not (settings.positive or settings.npy),
            batch_clips=self.config.compute.batch_clips,
            token=self._token(kind, dataset),
        ).on_change()

    # Batches and views. A batch that is done is no job's input, so nothing can start its job again.

    def batch_markers(self, kind: Kind, dataset: str) -> list[Path]:
        plan = self.plan(dataset, kind)
        self.to_fill.update(plan.to_fill())
        return [batch.marker for batch in plan.batches if not batch.is_done]

    def source_markers(self, name: str) -> list[Path]:
        """The kept frames and the flow that a batch of features will read."""
        batch = _batch("features", name)
        sources = {} if batch.data.exists() else read_json(batch.inputs)["batches"]
        batches = (_batch(kind, each) for kind, names in sources.items() for each in names)
        return [source.marker for source in batches if not source.is_done]

    def decode_job(self, name: str) -> Once:
        batch = _batch("frames", name)
        return Job(jobs.decode.main, batch.folder).unless(batch.data)

    def flow_job(self, name: str) -> Once:
        batch = _batch("flow", name)
        return Job(jobs.solve_flow.main, batch.folder, device=self.config.compute.device).unless(batch.data)

    def extract_job(self, name: str) -> Once:
        batch, compute = _batch("features", name), self.config.compute
        return Job(jobs.extract.main, batch.folder, compute.weights_folder, device=compute.device).unless(batch.data)

    def view_job(self, kind: Kind, dataset: str) -> str:
        return Job(jobs.features.main, dataset, kind).on_change(self.plan(dataset, kind).view_digest)

    def data_report_job(self, dataset: str) -> str:
        return Job(jobs.data_report.main, dataset, self.dataset(dataset).max_unreadable).on_change()

    def export_job(self, dataset: str) -> str:
        return Job(jobs.export_npy.main, dataset).on_change()

    def stream_inputs_job(self, dataset: str) -> str:
        return Job(jobs.stream_inputs.main, dataset).on_change()

    def download_job(self, dataset: str) -> str:
        return Job(jobs.download.main, dataset, self.dataset(dataset).files(), self.config.compute.mirror).on_change()


def _batch(kind: Kind, name: str) -> Batch:
    return Ledger(paths.STORE, kind).batch(name)
