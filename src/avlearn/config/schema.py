"""The schema of `config.yaml`."""

import re
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from avlearn.config.builtin import BUILTIN_DATASETS
from avlearn.config.derived import DERIVED, LAYOUTS_WITH_FOLDS
from avlearn.config.detection import Detection
from avlearn.config.features import STREAMS, Features, Stream, variable_name
from avlearn.config.methods import MethodSettings, Training
from avlearn.config.methods.registry import METHODS
from avlearn.config.plugins import is_plugin, settings_class
from avlearn.config.section import Section
from avlearn.errors import UserError, unknown

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]*"


def _name(name: str) -> str:
    if not re.fullmatch(NAME_PATTERN, name):
        raise ValueError("a name is part of file names: use only letters, digits, '_', '.' and '-'")
    return name


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _distinct[T](values: list[T]) -> list[T]:
    if not values or len(set(values)) < len(values):
        raise ValueError("list at least one value, and each value once")
    return values


Name = Annotated[str, AfterValidator(_name)]
Label = Annotated[str, AfterValidator(lambda label: unicodedata.normalize("NFC", label))]  # as datasets spell them
Item = TypeVar("Item")  # a `type` alias would hide the items' type from `Section`'s checks
Several = Annotated[list[Item], BeforeValidator(_listed), AfterValidator(_distinct)]


class Split(Section):
    """How clips are split where the dataset does not say. `val` also applies to a given training side."""

    val: float = Field(default=0.0, ge=0)
    test: float = Field(default=0.25, gt=0)
    seed: int = 0
    ignore_given: bool = False

    @model_validator(mode="after")
    def _leaves_training_clips(self) -> Self:
        if self.val + self.test >= 1:
            raise ValueError("val and test are shares of each class, and must add up to less than 1")
        return self


class DatasetFiles(Section):
    """The keys that decide a dataset's clip table."""

    layout: str = "folders"
    root: str
    table: str = "clips.csv"
    annotations: str | None = None
    fold: Literal[1, 2, 3] = 1
    classes: PositiveInt | None = None
    clips_per_class: PositiveInt | None = None
    split: Split = Split()
    npy: dict[Stream, Several[str]] | None = None  # folders of per-clip features, in place of videos

    @property
    def array_folders(self) -> list[tuple[Stream, str]]:
        return [(stream, folder) for stream in STREAMS for folder in (self.npy or {}).get(stream, [])]

    @property
    def imported(self) -> list[tuple[Stream, str]]:
        """The stream and the variable's name of each `npy` folder."""
        return [(stream, variable_name(folder) or stream) for stream, folder in self.array_folders]

    @model_validator(mode="after")
    def _distinct_folders(self) -> Self:
        if len({name for _, name in self.imported}) < len(self.imported):
            raise ValueError("each `npy` folder needs a name of its own")
        return self

    @property
    def folder(self) -> Path:
        return Path(self.root).expanduser()

    @model_validator(mode="before")
    @classmethod
    def _table_implies_layout(cls, values: Any) -> Any:
        return {"layout": "table", **values} if isinstance(values, dict) and values.get("table") else values


class Experiment(Section):
    """The keys that stand at the top of the config, and that a dataset may override."""

    features: Features = Features.model_validate("light")
    methods: Several[str] = Field(default_factory=lambda: ["finetune", "had", "ridge", "joint"])
    seeds: Several[NonNegativeInt] = Field(default_factory=lambda: [0])
    keep_frames: bool = False
    max_unreadable: float = Field(default=0.2, ge=0, le=1)  # the share of clips
    exemplars_per_class: PositiveInt = 5  # for the three-stream paper's baselines and studies
    training: Training = Training()
    detection: Detection = Detection()


class Dataset(DatasetFiles, Experiment):
    base_classes: PositiveInt | None = None
    phases: Several[NonNegativeInt] | None = None
    memory: PositiveInt | None = None
    class_order: int | Literal["per_seed"] | Several[Label] = 1993
    positive: Label | None = None  # the label to detect
    note: str = ""

    @model_validator(mode="after")
    def _detectable(self) -> Self:
        if self.positive and self.npy:
            raise ValueError("detection reads videos, not `npy` folders")
        if self.positive and (self.features.patch or self.features.focal):
            raise ValueError("detection takes audio, image, video and flow backbones, not patch or focal")
        return self

    def files(self) -> DatasetFiles:
        return DatasetFiles(**{key: getattr(self, key) for key in DatasetFiles.model_fields})


class Compute(Section):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "float32"] = "auto"
    batch_clips: PositiveInt = 2000
    weights_dir: str = "weights"
    mirror: str | None = None  # for the download rules: takes the place of each URL's scheme and host

    @property
    def weights_folder(self) -> Path:
        return Path(self.weights_dir).expanduser()


class Config(Experiment):
    datasets: dict[Name, dict[str, Any] | None] = Field(default_factory=dict)
    variants: dict[Name, dict[str, Any]] = Field(default_factory=dict)
    compute: Compute = Compute()

    @model_validator(mode="after")
    def _everything_resolves(self) -> Self:
        for name in self.datasets:
            if parent := self._parent(name):
                raise UserError(f"datasets.{name}: that name stands for another split of {parent}, so choose another")
            self._check_methods(self.dataset(name))
        self._check_methods(self)
        return self

    def _check_methods(self, experiment: Experiment) -> None:
        for name in [*experiment.methods, *self.variants]:
            self.method(name, experiment)

    def _parent(self, name: str) -> str | None:
        """The dataset that a name such as `ucf101.fold2` is derived from."""
        parent, _, suffix = name.rpartition(".")
        return parent if suffix in DERIVED and parent in {*self.datasets, *BUILTIN_DATASETS} else None

    def dataset(self, name: str) -> Dataset:
        """A dataset's keys: its own, over the top-level ones, over the built-in ones."""
        name, derived = (parent, DERIVED[name.rpartition(".")[2]]) if (parent := self._parent(name)) else (name, {})
        if name not in self.datasets and name not in BUILTIN_DATASETS:
            raise unknown("dataset", name, [*self.datasets, *BUILTIN_DATASETS])
        shared = {key: value for key, value in self.given().items() if key in Experiment.model_fields}
        merged: dict[str, Any] = {}
        for layer in (BUILTIN_DATASETS.get(name, {}), shared, self.datasets.get(name) or {}, derived):
            for key, value in layer.items():
                if key in ("training", "detection", "split") and isinstance(value, dict):
                    merged[key] = merged.get(key, {}) | value
                elif value is not None or key not in merged:
                    merged[key] = value
        if "fold" in derived and merged.get("layout") not in LAYOUTS_WITH_FOLDS:
            raise UserError(f"{name} has no official splits to average. The ucf101 and hmdb51 layouts have three.")
        return Dataset.parse(merged, "datasets", name)

    def method(
        self, name: str, experiment: Experiment, changes: dict[str, Any] | None = None
    ) -> tuple[str, MethodSettings]:
        """The method behind a method's or variant's name, and its full settings with `changes` on top."""
        overrides = self.variants.get(name, {}) | (changes or {})
        method = str(overrides.pop("method", name))
        if is_plugin(name):
            raise UserError(f"Give {name} a name under `variants`, as in `mine: {{method: '{name}'}}`, and list that.")
        if name in self.variants and name not in METHODS and method == name:
            raise UserError(f"variants.{name}: say which method this varies, as in `method: had`")
        if name in METHODS and method != name:
            raise UserError(f"variants.{name}: that is a built-in method's name, so choose another")
        if method not in METHODS and not is_plugin(method):
            raise unknown("method", method, [*METHODS, *([] if name in self.variants else self.variants)])
        schema = settings_class(method)
        shared = schema.model_fields.keys() - set(schema.own)
        training = {key: value for key, value in experiment.training.given().items() if key in shared}
        per_class = schema.model_fields.get("exemplars_per_class")
        if overrides.get("exemplars_per_class", "dataset" if per_class and per_class.default else None) == "dataset":
            overrides["exemplars_per_class"] = experiment.exemplars_per_class
        return method, schema.parse(training | overrides, "variants", name)
