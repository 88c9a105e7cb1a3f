"""What the detection rules ask: each cue's files, named by the digest of all that decides them, and its jobs."""

from pathlib import Path
from typing import Any

from avlearn.config.schema import Dataset
from avlearn.detection.cues import Cue, cues_of
from avlearn.errors import UserError, unknown
from avlearn.hashing import digest
from avlearn.workflow import paths
from avlearn.workflow.code import imports_digest
from avlearn.workflow.job import Once, job
from avlearn.workflow.project import Project


class Detectors:
    def __init__(self, project: Project) -> None:
        self._project = project

    def _settings(self, dataset: str) -> Dataset:
        settings = self._project.dataset(dataset)
        if not settings.positive:
            raise UserError(f"Say which label of {dataset} to detect, with `positive: <label>` in its settings.")
        if settings.positive not in (classes := self._project.plan(dataset).classes):
            raise UserError(f"datasets.{dataset}.positive: {unknown('label', settings.positive, classes)}")
        return settings

    def _cues(self, dataset: str) -> dict[str, tuple[Cue, str]]:
        """By name: each cue, and the id of its backbone."""
        return {cue.name: (cue, b.id) for b in self._project.plan(dataset).backbones for cue in cues_of(b)}

    def _stored(self, dataset: str, name: str, code: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        cue, backbone = self._cues(dataset)[name]
        arguments |= {"dataset": dataset, "cue": cue.model_dump(), "seed": self._settings(dataset).seeds[0]}
        return digest(self._project.plan(dataset).data_digest, backbone, arguments, imports_digest(code)), arguments

    def _vocabulary(self, dataset: str, name: str) -> dict[str, Any]:
        settings = self._settings(dataset).detection
        size = settings.words if name == "boaw" else settings.gaussians
        key, arguments = self._stored(dataset, name, "avlearn.detection.vocabulary", {"size": size})
        return arguments | {"output": str(paths.vocabulary(dataset, name, key))}

    def _cue(self, dataset: str, name: str) -> dict[str, Any]:
        settings, has_vocabulary = self._settings(dataset), self._cues(dataset)[name][0].has_vocabulary
        own = {
            "positive": settings.positive,
            "settings": settings.detection.model_dump(exclude={"words", "gaussians"}),
            "vocabulary": self._vocabulary(dataset, name)["output"] if has_vocabulary else None,
        }
        key, arguments = self._stored(dataset, name, "avlearn.detection.training", own)
        return arguments | {"output": str(paths.cue(dataset, name, key))}

    def vocabulary_job(self, dataset: str, name: str) -> Once:
        arguments = self._vocabulary(dataset, name)
        return Once("detection.vocabulary", arguments, unless=Path(arguments["output"]))

    def vocabularies(self, dataset: str, name: str) -> list[Path]:
        vocabulary = self._cue(dataset, name)["vocabulary"]
        return [Path(vocabulary)] if vocabulary else []

    def cue_job(self, dataset: str, name: str) -> Once:
        arguments = self._cue(dataset, name)
        return Once("detection.cue", arguments, unless=Path(arguments["output"]))

    def _system(self, dataset: str) -> dict[str, Any]:
        settings = self._settings(dataset)
        cues = [self._cue(dataset, name) for name in self._cues(dataset)]
        return {
            "dataset": dataset,
            "cues": [(cue["cue"], cue["output"]) for cue in cues],
            "positive": settings.positive,
            "seed": settings.seeds[0],
            "settings": settings.detection.model_dump(),
        }

    def cue_files(self, dataset: str) -> dict[str, Path]:
        return {name: Path(self._cue(dataset, name)["output"]) for name in self._cues(dataset)}

    def system_inputs(self, dataset: str) -> list[Path]:
        return [*paths.training_data(dataset), *self.cue_files(dataset).values()]

    def results_job(self, dataset: str) -> str:
        return job("detection_outputs.results", self._system(dataset) | {"note": self._settings(dataset).note})

    def model_job(self, dataset: str) -> str:
        return job("detection_outputs.model", self._system(dataset))
