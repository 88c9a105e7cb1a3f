"""A saved detector: the run that was chosen on validation clips, with calibrated probabilities."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import PositiveInt, ValidationError
from scipy.special import expit

from avlearn.detection.calibration import platt_scaling
from avlearn.detection.cues import Cue
from avlearn.detection.encodings import Arrays
from avlearn.detection.fusion import fused
from avlearn.detection.scoring import clip_score
from avlearn.detection.system import System
from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone
from avlearn.files import PathLike
from avlearn.teaching.inputs import Inputs, inputs_of
from avlearn.teaching.model_file import read_model, write_model


class FusedCue(Cue):
    weight: float
    centre: float
    spread: float


class DetectorDescription(Inputs):
    run: str
    positive: str
    negative: str
    cues: list[FusedCue]
    smoothing: PositiveInt
    slope: float  # Platt's scaling of the fused score
    offset: float
    threshold: float  # the probability at which precision equalled recall


@dataclass
class Detector:
    """Finds one label in videos. The workflow makes it as `models/<dataset>_detection`, and `predict` takes it."""

    description: DetectorDescription
    arrays: dict[str, Arrays]  # by cue

    @classmethod
    def of(cls, system: System, backbones: list[Backbone], smoothing: int) -> Self:
        run, is_positive = system.runs[system.chosen], system.validation.is_positive
        used = np.flatnonzero(run.weights)
        cues = [
            FusedCue(**dict(system.cues[k]), weight=run.weights[k], centre=system.centres[k], spread=run.spreads[k])
            for k in used
        ]
        slope, offset = platt_scaling(run.validation_scores, is_positive)
        cut = np.sort(run.validation_scores)[::-1][is_positive.sum() - 1 :][:2].mean()
        others = sorted(set(system.view.labels.tolist()) - {system.positive})
        description = DetectorDescription(
            **inputs_of(system.view, [b for b in backbones if b.name in {cue.backbone for cue in cues}]),
            run=system.chosen,
            positive=system.positive,
            negative=others[0] if len(others) == 1 else f"not {system.positive}",
            cues=cues,
            smoothing=smoothing,
            slope=slope,
            offset=offset,
            threshold=expit(slope * cut + offset),
        )
        arrays = ({key: value for key, value in system.arrays[k].items() if key != "scores"} for k in used)
        return cls(description, dict(zip((cue.name for cue in cues), arrays, strict=True)))

    def probability(self, timelines: Arrays, has_sound: bool) -> float:
        """The probability that one clip or window is positive, given its timelines by backbone name."""
        description, scores = self.description, []
        for cue in description.cues:
            state, raw = self.arrays[cue.name], np.nan
            if has_sound or cue.modality == "picture":
                raw = clip_score(cue, timelines[cue.backbone], state, state["vector"], description.smoothing).item()
            scores.append((raw - cue.centre) / cue.spread)
        score = fused(np.array([scores]), np.array([cue.weight for cue in description.cues])).item()
        return float(expit(description.slope * score + description.offset))

    def save(self, path: PathLike) -> None:
        """Write the detector as one safetensors file."""
        flat = {f"{cue}.{key}": value for cue, arrays in self.arrays.items() for key, value in arrays.items()}
        write_model(path, "detector", self.description.model_dump_json(), flat)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a detector's file, without running any code from it. Raises `UserError` if it is not valid."""
        header, flat = read_model(path, "detector")
        arrays: dict[str, Arrays] = {}
        for name, value in flat.items():
            cue, _, key = name.partition(".")
            arrays.setdefault(cue, {})[key] = value
        try:
            return cls(DetectorDescription.model_validate_json(header), arrays)
        except ValidationError as error:
            raise UserError(f"{path} is not a valid avlearn model: {error}") from None
