"""Clips as a learner sees them: snippet features, and labels numbered in the order of learning."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import torch
from torch import Tensor

Modality = Literal["sound", "picture"]


class FeatureStream(NamedTuple):
    name: str
    modality: Modality
    width: int
    frames: int = 1  # how many frames' features were averaged into each snippet
    feeds: str | None = None  # for activations: the stream that a CNN's last layers make of them


def feature_streams(backbones: dict[str, dict[str, Any]], any_sound: bool) -> list[FeatureStream]:
    """The streams to train on, from backbones' summaries. If no clip has sound, that is the picture alone."""
    streams = [
        FeatureStream(
            name, summary["modality"], summary["width"], summary.get("frames_averaged", 1), summary.get("feeds")
        )
        for name, summary in backbones.items()
    ]
    return [stream for stream in streams if any_sound or stream.modality == "picture"] or streams


@dataclass(frozen=True)
class Clips:
    """Clips as a method sees them. Index them to pick rows, and join two sets with `+`.

    Attributes:
        features: For each stream's name, float16 features of shape [clips, snippets, width].
        has_sound: Whether each clip has sound.
        labels: Each clip's class, numbered in the order of learning.
        groups: A number for each clip. Clips with equal numbers are related, and are held out together.
    """

    features: dict[str, Tensor]
    has_sound: Tensor
    labels: Tensor
    groups: Tensor

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Tensor | slice) -> Self:
        return self.from_tensors({key: value[rows] for key, value in self.tensors().items()})

    def __add__(self, other: Self) -> Self:
        theirs = other.tensors()
        return self.from_tensors({key: torch.cat([value, theirs[key]]) for key, value in self.tensors().items()})

    def to(self, device: torch.device) -> Self:
        return self.from_tensors({key: value.to(device) for key, value in self.tensors().items()})

    def blocks(self, size: int) -> Iterator[Self]:
        return (self[start : start + size] for start in range(0, len(self), size))

    def tensors(self) -> dict[str, Tensor]:
        return {
            "has_sound": self.has_sound,
            "labels": self.labels,
            "groups": self.groups,
            **nest("features", self.features),
        }

    @classmethod
    def none(cls) -> Self:
        return cls({}, torch.zeros(0, dtype=torch.bool), *torch.zeros(2, 0, dtype=torch.long))

    @classmethod
    def from_tensors(cls, tensors: dict[str, Tensor]) -> Self:
        return cls(unnest("features", tensors), tensors["has_sound"], tensors["labels"], tensors["groups"])


def nest(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{key}": value for key, value in tensors.items()}


def unnest(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {key[len(prefix) + 1 :]: value for key, value in tensors.items() if key.startswith(f"{prefix}.")}
