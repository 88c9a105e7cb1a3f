"""The schema of `config.yaml`."""

import os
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
from avlearn.config.variants import Variant
from avlearn.errors import UserError, unknown
from avlearn.files import PathLike

NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
ARCHIVE_SUFFIX = re.compile(r"\.(npz|h5|hdf5?)(?=/|$)", re.IGNORECASE)
# A dataset's key, and those of the built-in dataset's that it sets aside.
REPLACES = {
    "classes_per_phase": ("base_classes", "phases"),
    "base_classes": ("classes_per_phase",),
    "phases": ("classes_per_phase",),
}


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
Sentence = Annotated[str, Field(pattern=r"\w")]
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
    classes: PositiveInt | Annotated[list[Label], AfterValidator(_distinct)] | None = None
    clips_per_class: PositiveInt | None = None
    split: Split = Split()
    npy: dict[Stream, Several[str]] | None = None  # folders or archives of features, in place of videos

    @property
    def array_folders(self) -> list[tuple[Stream, str]]:
        return [(stream, folder) for stream in STREAMS for folder in (self.npy or {}).get(stream, [])]

    @property
    def imported(self) -> list[tuple[Stream, str]]:
        """The stream and the variable's name of each `npy` folder."""
        return [
            (stream, variable_name(ARCHIVE_SUFFIX.sub("", folder)) or stream) for stream, folder in self.array_folders
        ]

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
    classes_per_phase: PositiveInt | Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    memory: PositiveInt | None = None
    class_order: int | Literal["per_seed"] | Several[Label] = 1993
    positive: Label | None = None  # the label to detect
    descriptions: dict[Label, Several[Sentence]] = Field(default_factory=dict)  # by label, for methods that read names
    note: str = ""
    title: str | None = None  # what tables call it
    method_defaults: dict[str, dict[str, Any]] = Field(default_factory=dict)  # by built-in method

    @model_validator(mode="before")
    @classmethod
    def _listed_classes_keep_their_order(cls, values: Any) -> Any:
        is_listed = isinstance(values, dict) and isinstance(values.get("classes"), list)
        return (
            values | {"class_order": values["classes"]} if is_listed and values.get("class_order") is None else values
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if isinstance(self.classes_per_phase, list) and self.base_classes not in (None, self.classes_per_phase[0]):
            raise ValueError("a list of `classes_per_phase` starts with the base phase, so leave `base_classes` out")
        for method in self.method_defaults.keys() - METHODS.keys():
            raise ValueError(f"method_defaults: {unknown('method', method, METHODS)}")
        return self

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

    @classmethod
    def of_command(cls, device: str, weights_dir: PathLike) -> Self:
        return cls.parse({"device": device, "weights_dir": os.fspath(weights_dir)})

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
            if (parent := self._derivation(name)[0]) != name:
                raise UserError(f"datasets.{name}: that name stands for another split of {parent}, so choose another")
            self._check_methods(self.dataset(name))
        self._check_methods(self)
        return self

    def _check_methods(self, experiment: Experiment) -> None:
        for name in [*experiment.methods, *self.variants]:
            for changes in self.variant(name).candidates():
                self.method(name, experiment, changes)
                self.features_of(name, experiment, changes)
        titles = [self.variant(name).title or name for name in experiment.methods]
        if repeated := [title for title in titles if titles.count(title) > 1]:
            raise UserError(f"variants: two methods would both be shown as '{repeated[0]}'. Change one's `title`.")

    def _derivation(self, name: str) -> tuple[str, list[str]]:
        """The dataset that a name such as `ucf101.fold2.val` is derived from, and the suffixes that follow it."""
        parent, _, suffix = name.rpartition(".")
        if suffix in DERIVED:
            source, earlier = self._derivation(parent)
            if source in {*self.datasets, *BUILTIN_DATASETS} and suffix not in earlier:
                return source, [*earlier, suffix]
        return name, []

    def dataset(self, name: str) -> Dataset:
        """A dataset's keys: its own, over the top-level ones, over the built-in ones."""
        name, suffixes = self._derivation(name)
        derived = {key: value for suffix in suffixes for key, value in DERIVED[suffix].items()}
        if name not in self.datasets and name not in BUILTIN_DATASETS:
            raise unknown("dataset", name, [*self.datasets, *BUILTIN_DATASETS])
        shared = {key: value for key, value in self.given().items() if key in Experiment.model_fields}
        merged: dict[str, Any] = {}
        for layer in (BUILTIN_DATASETS.get(name, {}), shared, self.datasets.get(name) or {}, derived):
            replaced = {other for key, others in REPLACES.items() if layer.get(key) is not None for other in others}
            merged = {key: value for key, value in merged.items() if key not in replaced}
            for key, value in layer.items():
                if key in ("training", "detection", "split") and isinstance(value, dict):
                    merged[key] = merged.get(key, {}) | value
                elif value is not None or key not in merged:
                    merged[key] = value
        if "fold" in derived and merged.get("layout") not in LAYOUTS_WITH_FOLDS:
            raise UserError(f"{name} has no official splits to average. The ucf101 and hmdb51 layouts have three.")
        return Dataset.parse(merged, "datasets", name)

    def variant(self, name: str) -> Variant:
        return Variant.of(name, self.variants.get(name, {}))

    def features_of(self, name: str, experiment: Experiment, changes: dict[str, Any] | None = None) -> Features | None:
        """The backbones that a variant names in place of the dataset's, if it does."""
        own = (self.variant(name).settings | (changes or {})).get("features")
        return None if own is None else Features.parse(own, "variants", name, "features")

    def method(
        self, name: str, experiment: Experiment, changes: dict[str, Any] | None = None
    ) -> tuple[str, MethodSettings]:
        """The method behind a method's or variant's name, and its full settings with `changes` on top."""
        overrides = self.variant(name).settings | (changes or {})
        method = str(overrides.pop("method", name))
        overrides.pop("features", None)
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
        training |= getattr(experiment, "method_defaults", {}).get(method, {})
        per_class = schema.model_fields.get("exemplars_per_class")
        if overrides.get("exemplars_per_class", "dataset" if per_class and per_class.default else None) == "dataset":
            overrides["exemplars_per_class"] = experiment.exemplars_per_class
        return method, schema.parse(training | overrides, "variants", name)
