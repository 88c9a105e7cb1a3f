"""A classifier that can be saved, used and taught more."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from pydantic import BaseModel, Field, PositiveInt, TypeAdapter, ValidationError

from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone
from avlearn.files import PathLike
from avlearn.media.grid import SNIPPETS
from avlearn.methods.calibration import Calibration
from avlearn.methods.learner import Learner
from avlearn.methods.registry import create_learner
from avlearn.models.clips import Clips, FeatureStream, nest, unnest
from avlearn.teaching.inputs import Inputs
from avlearn.teaching.model_file import read_model, write_model
from avlearn.teaching.own_code import code_for

CPU = torch.device("cpu")
Taught = dict[str, list[str]]  # by label, the clips that a model has learnt


def taught_as(clip_id: str) -> str:
    """A clip's id without the decoder's revision, so that a model still knows the clip after an upgrade."""
    return clip_id.partition("#r=")[0]


def with_clips(taught: Taught, labelled_ids: Iterable[tuple[str, str]]) -> Taught:
    longer = {label: list(keys) for label, keys in taught.items()}
    for label, clip_id in labelled_ids:
        longer.setdefault(label, []).append(taught_as(clip_id))
    return longer


def as_clips(records: list[dict[str, Any]], backbones: list[Backbone], labels: list[int], groups: list[int]) -> Clips:
    return Clips(
        {b.name: torch.from_numpy(np.stack([record[b.id] for record in records])) for b in backbones},
        torch.tensor([record["has_sound"] for record in records]),
        torch.tensor(labels),
        torch.tensor(groups),
    )


class Description(Inputs):
    method: str
    classes: list[str]  # in the order of learning
    memory: PositiveInt | None  # exemplars in all; None for a number that grows with the classes
    descriptions: dict[str, list[str]] = Field(default_factory=dict)  # by label, the sentences that stand in for it
    lessons: int = 0  # from `learn`, as opposed to the workflow
    code: str | None = None  # for a user's method, a digest of its file


class _Header(BaseModel):
    description: Description
    settings: dict[str, Any]
    streams: list[FeatureStream]
    seed: int
    phase: int


@dataclass
class Model:
    """A classifier from `learn` or from the workflow. Give it to `predict`, or to `learn` as `start_from`."""

    description: Description
    learner: Learner[Any]
    calibration: Calibration
    taught: Taught = field(default_factory=dict)

    @property
    def classes(self) -> list[str]:
        """The names of the classes that the model knows, in the order in which it learnt them."""
        return self.description.classes

    @property
    def has_clips(self) -> bool:
        """Whether it has been taught any clip, and not only names."""
        return bool(self.taught) or not self.learner.settings.reads_names

    @torch.no_grad()
    def probabilities(self, clips: Clips) -> torch.Tensor:
        if not self.description.has_heard:  # it has never been trained on sound, so it must ignore any
            silence = {s.name: torch.zeros(len(clips), SNIPPETS, s.width).half() for s in self.learner.streams}
            clips = Clips(silence | clips.features, torch.zeros_like(clips.has_sound), clips.labels, clips.groups)
        scores = self.learner.scores(clips.to(self.learner.device))
        return self.calibration.probabilities(scores, self.learner).cpu()

    def save(self, path: PathLike) -> None:
        """Write the model as one safetensors file, which replaces an existing file only when it is complete."""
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
        arrays = {name: part.cpu().contiguous().numpy() for name, part in parts.items()}
        arrays["taught"] = np.frombuffer(json.dumps(self.taught).encode(), np.uint8)
        write_model(path, "classifier", header, arrays)

    @classmethod
    def load(cls, path: PathLike, device: torch.device = CPU, method: str | None = None) -> Self:
        """Read a model's file, without running any code from it. Raises `UserError` if it is not a valid model.

        A model of your own method opens only if `method` names its code, as `file.py:Class` or `module:Class`.
        """
        text, arrays = read_model(path, "classifier")
        tensors = {name: torch.from_numpy(values) for name, values in arrays.items()}
        try:
            header = _Header.model_validate_json(text)
            code = code_for(path, header.description.method, header.description.code, method)
            learner = create_learner(code, header.settings, header.streams, header.seed, device)
            learner.phase = header.phase
            learner.restore(unnest("weights", tensors), unnest("carried", tensors))
            taught = TypeAdapter(Taught).validate_json(arrays["taught"].tobytes()) if "taught" in arrays else {}
            return cls(header.description, learner, Calibration(tensors["calibration"]), taught)
        except (ValidationError, KeyError, RuntimeError) as error:
            raise UserError(f"{path} is not a valid avlearn model: {error}") from None
