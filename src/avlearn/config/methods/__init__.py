"""The settings that methods share. Each family's own are beside this file. docs/methods.md explains them."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from avlearn.config.features import Stream
from avlearn.config.section import Section

Network = Literal["attention", "sound_guided", "ts_lstm", "chunked_lstm"]
HeadKind = Literal["linear", "cosine", "proxies"]
Share = Annotated[float, Field(gt=0, lt=1)]
HeadInit = Literal["class_means", "similar", "random"]
Rivals = Literal["all_classes", "new_classes"]  # those that a new clip's class competes with in a cross-entropy


class MethodSettings(Section):
    """The settings that every method takes: which `modality` and which `streams` it reads."""

    # Settings that are part of the method's definition, and that the config's `training` leaves alone.
    own: ClassVar[tuple[str, ...]] = ()

    modality: Literal["both", "sound", "picture"] = "both"
    streams: list[Stream] | None = None  # None for all that `features` has

    @property
    def needs_activations(self) -> bool:
        """Whether it trains the CNNs' last layers, and so reads what enters them."""
        return False

    @property
    def reads_names(self) -> bool:
        """Whether it knows what the classes are called, and so needs a backbone with a text side."""
        return False


class Training(MethodSettings):
    """The settings of the network and its optimiser. Methods that agree on these share their base phase."""

    shares_base: ClassVar[bool] = True
    increments_train_cnn: ClassVar[bool] = False

    network: Network = "attention"
    segments: PositiveInt = 6  # of the two LSTM networks
    head: HeadKind = "cosine"
    head_init: HeadInit = "class_means"
    standardize: bool = True
    width: PositiveInt = 512
    dropout: float = Field(default=0.1, ge=0, lt=1)
    learning_rate: PositiveFloat = 3e-5
    batch_size: PositiveInt = 16
    epochs: PositiveInt = 10
    min_steps: NonNegativeInt = 30
    optimizer: Literal["adam", "adamw", "sgd"] = "adam"
    weight_decay: NonNegativeFloat = 0.0
    sgd_momentum: float = Field(default=0.9, ge=0, lt=1)
    schedule: Literal["constant", "cosine", "steps"] = "constant"
    milestones: list[Share] = Field(default_factory=lambda: [0.5, 0.75])  # of `steps`, as shares of the epochs
    keep_epoch: Literal["last", "best", "best_on_new_classes"] = "last"  # on validation clips
    train_cnn: bool = False  # whether the base phase trains the last layers of the patch, focal and flow backbones
    cnn_learning_rate: PositiveFloat = 5e-6

    @property
    def needs_activations(self) -> bool:
        return self.train_cnn or self.increments_train_cnn


class ReplaySettings(Training):
    """The settings of a method that keeps exemplars: those of `Training`, `exemplars` and `exemplars_per_class`."""

    exemplars: Literal["random", "herding"] = "random"
    exemplars_per_class: PositiveInt | None = None  # None divides the dataset's `memory` among the classes


def validation_classes(settings: MethodSettings, phases: list[list[str]]) -> list[str]:
    """The classes whose validation clips choose the epoch to keep in the last of `phases`."""
    kept = settings.keep_epoch if isinstance(settings, Training) else "last"
    return [label for classes in {"last": [], "best": phases}.get(kept, phases[-1:]) for label in classes]


def divides_memory(settings: MethodSettings) -> bool:
    """Whether the method keeps a total number of exemplars, rather than none or so many a class."""
    return isinstance(settings, ReplaySettings) and settings.exemplars_per_class is None
