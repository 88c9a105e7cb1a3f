"""What the detection rules ask: each cue's files, named by the digest of all that decides them, and its jobs."""

from pathlib import Path

from avlearn.dag.code import code_digests
from avlearn.dag.job import Job, Once, jobs
from avlearn.dag.project import Project
from avlearn.detection.cues import cues_of
from avlearn.errors import UserError, unknown
from avlearn.hashing import digest
from avlearn.store import paths


class Cues:
    def __init__(self, project: Project, dataset: str) -> None:
        settings = project.dataset(dataset)
        if not settings.positive:
            raise UserError(f"Say which label of {dataset} to detect, with `positive: <label>` in its settings.")
        plan = project.plan(dataset)
        if settings.positive not in plan.classes:
            raise UserError(f"datasets.{dataset}.positive: {unknown('label', settings.positive, plan.classes)}")
        self._dataset, self._positive, self._seed = dataset, settings.positive, settings.seeds[0]
        self._settings, self._note = settings.detection, settings.note
        self._cues = {cue.name: cue for backbone in plan.backbones for cue in cues_of(backbone)}
        self._data = {cue.name: (plan.data_digest, b.id, self._seed) for b in plan.backbones for cue in cues_of(b)}

    def _digest(self, name: str, module: str, *settings: object) -> str:
        return digest(self._data[name], self._cues[name].model_dump(), settings, code_digests(module))

    def vocabularies(self, name: str) -> list[Path]:
        """The cue's one, if it has any."""
        if not (owner := self._cues[name].vocabulary):
            return []
        size = self._settings.words if owner == "boaw" else self._settings.gaussians
        key = self._digest(owner, "avlearn.jobs.vocabulary", size, self._settings.vocabulary_frames)
        return [paths.vocabulary(self._dataset, owner, key)]

    def file(self, name: str) -> Path:
        settings = self._settings.model_dump(exclude={"words", "gaussians", "vocabulary_frames"})
        key = self._digest(name, "avlearn.jobs.cue", self._positive, settings, list(map(str, self.vocabularies(name))))
        return paths.cue(self._dataset, name, key)

    def files(self) -> dict[str, Path]:
        return {name: self.file(name) for name in self._cues}

    def system_inputs(self) -> list[Path]:
        return [*paths.training_data(self._dataset), *self.files().values()]

    def vocabulary_job(self, name: str) -> Once:
        (output,), cue = self.vocabularies(name), self._cues[name]
        return Job(jobs.vocabulary.main, self._dataset, cue, self._settings, self._seed, output).unless(output)

    def cue_job(self, name: str) -> Once:
        cue, vocabulary, output = self._cues[name], next(iter(self.vocabularies(name)), None), self.file(name)
        job = Job(jobs.cue.main, self._dataset, cue, vocabulary, self._positive, self._settings, self._seed, output)
        return job.unless(output)

    def results_job(self) -> str:
        cues = [(cue, self.file(name)) for name, cue in self._cues.items()]
        job = Job(jobs.detection.main, self._dataset, cues, self._positive, self._seed, self._settings, self._note)
        return job.on_change()

    def model_job(self) -> str:
        cues, smoothing = [(cue, self.file(name)) for name, cue in self._cues.items()], self._settings.smoothing
        return Job(jobs.detector.main, self._dataset, cues, self._positive, self._seed, smoothing).on_change()
