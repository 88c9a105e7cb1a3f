"""A model file: one safetensors file whose metadata is JSON. Loading it runs no code from it."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import BaseModel, PositiveFloat, PositiveInt, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save as serialize

from avlearn.config.methods import METHODS
from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone
from avlearn.files import write_bytes
from avlearn.methods.calibration import Calibration
from avlearn.methods.learner import Learner, Tensors
from avlearn.methods.registry import create_learner
from avlearn.models.clips import Clips, FeatureStream, nest, unnest

FORMAT = 1
CPU = torch.device("cpu")


class Description(BaseModel):
    """What a model knows, and how its features are made."""

    method: str
    classes: list[str]  # in the order of learning
    backbones: list[Backbone]
    precisions: dict[str, list[str]]  # backbone id: the precisions that its training features had
    memory: PositiveInt | None  # exemplars in all; None for a number that grows with the classes
    typical_seconds: PositiveFloat
    longest_seconds: PositiveFloat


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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Whatever happens, `path` holds either its old content or the whole new model."""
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
        tensors = {name: tensor.cpu().contiguous() for name, tensor in parts.items()}
        metadata = {"avlearn_format": str(FORMAT), "header": header, "sha256": _checksum(header, tensors)}
        write_bytes(Path(path), serialize(tensors, metadata))

    @classmethod
    def load(cls, path: str | os.PathLike[str], device: torch.device = CPU) -> Self:
        text, tensors = _read(Path(path))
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


def _read(path: Path) -> tuple[str, Tensors]:
    if not path.is_file():
        raise UserError(f"There is no model file at {path}.")
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if "avlearn_format" not in metadata:
                raise UserError(f"{path} is not an avlearn model. `avlearn learn` and the models/ targets make them.")
            if metadata["avlearn_format"] != str(FORMAT):
                raise UserError(
                    f"{path} has model format {metadata['avlearn_format']}, "
                    f"and this release reads format {FORMAT}. Upgrade avlearn."
                )
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise UserError(f"{path} is cut short, or is not an avlearn model ({error}).") from None
    if metadata.get("sha256") != _checksum(metadata.get("header", ""), tensors):
        raise UserError(f"{path} is damaged: its checksum does not match.")
    return metadata["header"], tensors


def _checksum(header: str, tensors: Tensors) -> str:
    checksum = hashlib.sha256(header.encode())
    for name in sorted(tensors):
        checksum.update(tensors[name].flatten().numpy().data)
    return checksum.hexdigest()
