"""A classifier that can be saved, used and taught more."""

import json
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import torch
from pydantic import BaseModel, Field, PositiveInt, TypeAdapter

from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone
from avlearn.files import PathLike
from avlearn.media.grid import SNIPPETS
from avlearn.methods.calibration import Calibration
from avlearn.methods.familiarity import has_levels, known_odds
from avlearn.methods.learner import Learner
from avlearn.methods.registry import create_learner
from avlearn.models.clips import Clips, FeatureStream, nest, unnest
from avlearn.teaching.inputs import Inputs
from avlearn.teaching.model_file import read_model, write_model
from avlearn.teaching.own_code import code_for
from avlearn.teaching.taught import Taught

if TYPE_CHECKING:
    from avlearn.teaching.review import Review

CPU = torch.device("cpu")


def as_clips(records: list[dict[str, Any]], backbones: list[Backbone], labels: list[int], groups: list[int]) -> Clips:
    return Clips(
        {b.name: torch.from_numpy(np.stack([record[b.id] for record in records])) for b in backbones},
        torch.tensor([record["has_sound"] for record in records]),
        torch.tensor(labels),
        torch.tensor(groups),
    )


class Description(Inputs):
    method: str
    classes: list[str]  # in the order of learning; those of a network that were merged have one label
    memory: PositiveInt | None  # exemplars in all; None for a number that grows with the classes
    descriptions: dict[str, list[str]] = Field(default_factory=dict)  # by label, the sentences that stand in for it
    hidden: list[str] = Field(default_factory=list)  # classes that are never answers, such as the background
    lessons: int = 0  # from `learn`, as opposed to the workflow
    code: str | None = None  # for a user's method, a digest of its file


class Answers(NamedTuple):
    probabilities: torch.Tensor  # [clips, the model's `classes`]
    known: torch.Tensor | None  # [clips]: the probability that a clip is of any of them; None if the model cannot tell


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
    sketches: dict[str, np.ndarray] = field(default_factory=dict)  # by taught clip, what its copies are known by
    review: "Review | None" = None  # of the lesson that it has just had; it is not saved

    @property
    def classes(self) -> list[str]:
        """The names of the classes that the model knows, in the order in which it learnt them."""
        hidden = self.description.hidden
        return [label for label in dict.fromkeys(self.description.classes) if label not in hidden]

    @property
    def has_clips(self) -> bool:
        """Whether it has been taught any clip, and not only names."""
        return bool(self.taught) or not self.learner.settings.reads_names

    @property
    def can_tell_unknown(self) -> bool:
        return bool(self.learner.names) or has_levels(self.calibration.levels)

    def probabilities(self, clips: Clips) -> torch.Tensor:
        return self.answers(clips).probabilities

    @torch.no_grad()
    def answers(self, clips: Clips) -> Answers:
        if not self.description.has_heard:  # it has never been trained on sound, so it must ignore any
            silence = {s.name: torch.zeros(len(clips), SNIPPETS, s.width).half() for s in self.learner.streams}
            clips = Clips(silence | clips.features, torch.zeros_like(clips.has_sound), clips.labels, clips.groups)
        assessment = self.learner.assess(clips.to(self.learner.device))
        logits, is_shown = self.calibration.logits(assessment.scores, self.learner).cpu(), self.numbers() >= 0
        if (odds := known_odds(assessment, self.calibration.levels)) is None:
            return Answers(self.shown(logits), None)
        # A clip that is most like a hidden class is of none of the others.
        known = odds.cpu()[:, is_shown].amax(1).sigmoid() * logits.softmax(1)[:, is_shown].sum(1)
        return Answers(self.shown(logits), known)

    def shown(self, logits: torch.Tensor) -> torch.Tensor:
        """From logits for the learner's classes to probabilities of `classes`."""
        numbers, probabilities = self.numbers(), logits.new_zeros(len(logits), len(self.classes))
        return probabilities.index_add_(1, numbers[numbers >= 0], logits[:, numbers >= 0].softmax(1))

    def numbers(self) -> torch.Tensor:
        """For each of the learner's classes, its place in `classes`, or −1 if it is hidden."""
        places = {label: place for place, label in enumerate(self.classes)}
        return torch.tensor([places.get(label, -1) for label in self.description.classes])

    def save(self, path: PathLike) -> None:
        """Write the model as one safetensors file, which replaces an existing file only when it is complete."""
        learner, calibration = self.learner, self.calibration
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
            | {
                "calibration": calibration.sums,
                "held_out.losses": calibration.losses,
                "held_out.levels": calibration.levels,
            }
        )
        arrays = {name: part.cpu().contiguous().numpy() for name, part in parts.items()}
        texts = {"taught": self.taught, "held_out.keys": calibration.keys, "sketches.keys": list(self.sketches)}
        arrays |= {name: np.frombuffer(json.dumps(value).encode(), np.uint8) for name, value in texts.items()}
        arrays["sketches.bits"] = np.array(list(self.sketches.values()), np.uint8)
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
            calibration, sketches = Calibration(tensors["calibration"]), {}
            taught = TypeAdapter(Taught).validate_json(arrays["taught"].tobytes()) if "taught" in arrays else {}
            if "held_out.keys" in arrays:  # format 1 has nothing of single clips
                held, sketched = (
                    TypeAdapter(list[str]).validate_json(arrays[f"{part}.keys"].tobytes())
                    for part in ("held_out", "sketches")
                )
                calibration = Calibration(
                    calibration.sums, tensors["held_out.losses"], tensors["held_out.levels"], held
                )
                sketches = dict(zip(sketched, arrays["sketches.bits"], strict=True))
            return cls(header.description, learner, calibration, taught, sketches)
        except (ValueError, KeyError, RuntimeError) as error:
            raise UserError(f"{path} is not a valid avlearn model: {error}") from None
