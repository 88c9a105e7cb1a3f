"""The record of a search: each candidate's accuracy on validation clips, and which one that makes the best."""

from pathlib import Path
from statistics import fmean
from typing import Any, Self

from pydantic import BaseModel


class Trial(BaseModel):
    """One run. It has no test figure, so none can sway a choice or reach a table."""

    seed: int
    folder: str
    val_aia: float
    val_fia: float
    seconds: float


class Candidate(BaseModel):
    settings: dict[str, Any]  # the searched ones, as the config gives them
    runs: list[Trial]

    @property
    def merit(self) -> tuple[float, float]:
        """Rounded, so that the order of a sum cannot break a tie."""
        return round(fmean(run.val_aia for run in self.runs), 6), round(fmean(run.val_fia for run in self.runs), 6)


class Choice(BaseModel):
    dataset: str  # that the candidates were trained on
    val_clips: int
    candidates: list[Candidate]
    chosen: dict[str, Any]

    @classmethod
    def among(cls, dataset: str, val_clips: int, candidates: list[Candidate]) -> Self:
        """Of equally good candidates, the first wins."""
        best = max(candidates, key=lambda candidate: candidate.merit)
        return cls(dataset=dataset, val_clips=val_clips, candidates=candidates, chosen=best.settings)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())
