"""A classifier that can be saved, used and taught more."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from pydantic import BaseModel, PositiveInt, ValidationError

from avlearn.config.methods import METHODS
from avlearn.errors import UserError
from avlearn.files import PathLike
from avlearn.methods.calibration import Calibration
from avlearn.methods.learner import Learner
from avlearn.methods.registry import create_learner
from avlearn.models.clips import Clips, FeatureStream, nest, unnest
from avlearn.teaching.model_file import Inputs, read_model, write_model

CPU = torch.device("cpu")


class Description(Inputs):
    method: str
    classes: list[str]  # in the order of learning
    memory: PositiveInt | None  # exemplars in all; None for a number that grows with the classes


class _Header(BaseModel):
    description: Description
    settings: dict[str, Any]
    streams: list[FeatureStream]
    seed: int
    phase: int


@dataclass
class Model:
    description: Description
    learner: Learner[Any]
    calibration: Calibration

    @property
    def classes(self) -> list[str]:
        return self.description.classes

    def probabilities(self, clips: Clips) -> torch.Tensor:
        scores = self.learner.scores(clips.to(self.learner.device))
        return self.calibration.probabilities(scores, self.learner.usual_sharpness).cpu()

    def save(self, path: PathLike) -> None:
        learner = self.learner
        header = _Header(
            description=self.description,
            settings=learner.settings.model_dump(mode="json"),
            streams=learner.streams,
            seed=learner.seed,
            phase=learner.phase,
        ).model_dump_json()
        parts = (
            nest("weights", learner.weights())
            | nest("carried", learner.carried())
            | {"calibration": self.calibration.sums}
        )
        write_model(path, "classifier", header, {name: part.cpu().contiguous().numpy() for name, part in parts.items()})

    @classmethod
    def load(cls, path: PathLike, device: torch.device = CPU) -> Self:
        text, arrays = read_model(path, "classifier")
        tensors = {name: torch.from_numpy(values) for name, values in arrays.items()}
        try:
            header = _Header.model_validate_json(text)
            method = header.description.method
            if method not in METHODS:  # anything else would be imported
                raise UserError(f"{path} was made by the method '{method}', which this release of avlearn lacks.")
            learner = create_learner(method, header.settings, header.streams, header.seed, device)
            learner.phase = header.phase
            learner.restore(unnest("weights", tensors), unnest("carried", tensors))
            return cls(header.description, learner, Calibration(tensors["calibration"]))
        except (ValidationError, KeyError, RuntimeError) as error:
            raise UserError(f"{path} is not a valid avlearn model: {error}") from None
