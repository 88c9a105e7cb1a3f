"""The `features` key: a preset, or backbones named stream by stream."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from avlearn.config.section import Section
from avlearn.errors import unknown

Stream = Literal["audio", "image", "video"]
STREAMS: tuple[Stream, ...] = ("audio", "image", "video")

PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"audio": "vggish", "image": "resnet152", "video": "r2plus1d_18"},
    "strong": {"audio": "openai/whisper-base", "image": ["google/siglip-base-patch16-224", "facebook/dinov2-base"]},
    "light": {"audio": "openai/whisper-tiny", "image": "timm/resnet18.a1_in1k"},
}


class BackboneChoice(Section):
    model: str = Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)?$")
    weights: str | None = None
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{64}$")
    frames: Literal[1, 2, 4, 8] | None = None

    @property
    def name(self) -> str:
        """The backbone's variable in the feature store."""
        return re.sub(r"\W", "_", self.model.rpartition("/")[2])


def _choices(value: Any) -> Any:
    values = value if isinstance(value, list | tuple) else [value]
    return [{"model": item} if isinstance(item, str) else item for item in values]


Choices = Annotated[list[BackboneChoice], BeforeValidator(_choices)]


class Features(Section):
    audio: Choices = Field(default_factory=list)
    image: Choices = Field(default_factory=list)
    video: Choices = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _expand_preset(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if value not in PRESETS:
            raise unknown("preset", value, PRESETS)
        return PRESETS[value]

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = [choice.name for _, choice in self.choices()]
        if not names:
            raise ValueError("name at least one backbone, under audio, image or video")
        if len(set(names)) < len(names):
            raise ValueError(f"each backbone may be named once, but these are: {', '.join(names)}")
        return self

    def choices(self) -> list[tuple[Stream, BackboneChoice]]:
        return [(stream, choice) for stream in STREAMS for choice in getattr(self, stream)]
