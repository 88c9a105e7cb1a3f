"""The `features` key: a preset, or backbones named stream by stream."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from avlearn.config.section import Section
from avlearn.errors import unknown

Stream = Literal["audio", "image", "video", "patch", "focal", "flow"]
MOTION_STREAMS: tuple[Stream, ...] = ("patch", "focal", "flow")
STREAMS: tuple[Stream, ...] = ("audio", "image", "video", *MOTION_STREAMS)

MFCC, FLOW_STATISTICS, THUMBNAILS = "mfcc", "statistics", "thumbnails"
WITHOUT_NETWORK = (MFCC, FLOW_STATISTICS, THUMBNAILS)

SIGLIP = "google/siglip-base-patch16-224"
COMMANDS_PRESET = "balanced"  # of `learn` and `search`; the workflow has its own default
STRONG = {"audio": "openai/whisper-base", "image": [SIGLIP, "facebook/dinov2-base"]}
LIGHT = {"audio": "openai/whisper-tiny", "image": "timm/resnet18.a1_in1k"}
PRESETS: dict[str, dict[str, Any]] = {
    "paper": {"audio": "vggish", "image": "resnet152", "video": "r2plus1d_18"},
    "strong": STRONG,
    "balanced": {"audio": "openai/whisper-tiny", "image": {"model": SIGLIP, "clip_frames": 3}},
    "light": LIGHT,
    "strong_motion": {**STRONG, "flow": "timm/resnet18.a1_in1k"},
    "light_motion": {**LIGHT, "flow": "timm/resnet18.a1_in1k"},
    "violence": {"image": ["timm/vgg16.tv_in1k", "googlenet"]},
    "three_stream": dict.fromkeys(MOTION_STREAMS, "alexnet"),
    "three_stream_light": dict.fromkeys(MOTION_STREAMS, "timm/resnet18.a1_in1k"),
}
TITLES = {
    "vggish": "VGGish",
    "resnet152": "ResNet-152",
    "alexnet": "AlexNet",
    "googlenet": "GoogLeNet",
    "r2plus1d_18": "R(2+1)D-18",
    "r3d_18": "R3D-18",
    MFCC: "MFCCs",
    FLOW_STATISTICS: "flow statistics",
}


class BackboneChoice(Section):
    model: str = Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)?$")
    weights: str | None = None
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{64}$")
    frames: Literal[1, 2, 4, 8] | None = None  # in each snippet
    # In the whole clip, where one a snippet would be too slow. Unset, it is no part of any digest.
    clip_frames: int | None = Field(default=None, ge=1, le=10, exclude_if=lambda count: count is None)
    activations: bool = False  # what enters the last layers, not what leaves them; set for the methods that need it
    timeline: bool = False  # steps at a fixed rate, not 10 snippets; set for a dataset with a `positive` label

    @model_validator(mode="after")
    def _one_count_of_frames(self) -> Self:
        if self.frames and self.clip_frames:
            raise ValueError("give `frames`, which counts them in a snippet, or `clip_frames`, but not both")
        return self

    @property
    def title(self) -> str:
        """The model, as the papers or its hub call it."""
        return TITLES.get(self.model, self.model)

    def local_files(self, folder: Path) -> list[Path]:
        """Those that may take the place of its official files, given the folder of weights."""
        named = [Path(self.weights).expanduser(), folder / Path(self.weights).name] if self.weights else []
        return named + sorted([*folder.glob(f"{self.model}-*"), *folder.glob(f"**/{self.model}/*")])

    def name(self, stream: Stream) -> str:
        """The backbone's variable in the feature store."""
        prefix = f"{stream}_" * (stream in MOTION_STREAMS)
        return prefix + variable_name(self.model) + "_activations" * self.activations + "_timeline" * self.timeline


def variable_name(model: str) -> str:
    return re.sub(r"\W", "_", model.rstrip("/").rpartition("/")[2])


def _choices(value: Any) -> Any:
    values = value if isinstance(value, list | tuple) else [value]
    return [{"model": item} if isinstance(item, str) else item for item in values]


Choices = Annotated[list[BackboneChoice], BeforeValidator(_choices)]


class Features(Section):
    audio: Choices = Field(default_factory=list)
    image: Choices = Field(default_factory=list)
    video: Choices = Field(default_factory=list)
    patch: Choices = Field(default_factory=list)
    focal: Choices = Field(default_factory=list)
    flow: Choices = Field(default_factory=list)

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
        names = [choice.name(stream) for stream, choice in self.choices()]
        if not names:
            raise ValueError(f"name at least one backbone, under {', '.join(STREAMS)}")
        if any(each.activations or each.timeline or each.model in WITHOUT_NETWORK for _, each in self.choices()):
            raise ValueError("activations, timelines, MFCCs and flow statistics are stored when needed; leave them out")
        if len(set(names)) < len(names):
            raise ValueError(f"each backbone may be named once, but these are: {', '.join(names)}")
        return self

    def choices(self, with_activations: bool = False) -> list[tuple[Stream, BackboneChoice]]:
        named = [(stream, choice) for stream in STREAMS for choice in getattr(self, stream)]
        cut = [
            (stream, choice.model_copy(update={"activations": True}))
            for stream, choice in named
            if stream in MOTION_STREAMS
        ]
        return named + (cut if with_activations else [])

    def timelines(self) -> list[tuple[Stream, BackboneChoice]]:
        """What detection reads: MFCCs, each backbone (for images, on a frame every 0.5 s), and flow's statistics."""
        choices: list[tuple[Stream, BackboneChoice]] = [("audio", BackboneChoice(model=MFCC)), *self.choices()]
        if self.flow:
            choices.append(("flow", BackboneChoice(model=FLOW_STATISTICS)))
        steady = {"frames": 2, "clip_frames": None}
        return [
            (stream, choice.model_copy(update={"timeline": True} | (steady if stream == "image" else {})))
            for stream, choice in choices
        ]
