"""The settings of the three-stream paper's methods and baselines."""

from typing import ClassVar, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from avlearn.config.methods import HeadInit, HeadKind, Network, ReplaySettings, Rivals, Training
from avlearn.config.methods.baselines import LUCIRSettings


class StreamTraining(Training):
    """The three-stream system's network, with the standardising and dropout that avlearn adds."""

    network: Network = "ts_lstm"
    width: PositiveInt = 256
    head: HeadKind = "linear"
    head_init: HeadInit = "similar"
    learning_rate: PositiveFloat = 2e-4
    batch_size: PositiveInt = 8


class StreamReplay(StreamTraining, ReplaySettings):
    exemplars_per_class: NonNegativeInt = 0


class PaperTraining(StreamTraining):
    """The network and optimiser of section 4.2."""

    standardize: bool = False
    dropout: float = Field(default=0.0, ge=0, lt=1)
    learning_rate: PositiveFloat = 5e-5
    min_steps: NonNegativeInt = 150  # about as many as an increment had where the defaults were chosen


class ScenarioSettings(StreamReplay):
    own = ("head",)

    head: Literal["linear"] = "linear"
    increment_epochs: PositiveInt | None = None  # None for `epochs`
    raise_classifiers: bool = False  # not in the paper


class SharingSettings(PaperTraining, ScenarioSettings):
    increment_epochs: PositiveInt | None = 120  # for the new classifiers to grow as strong as the base phase's


class DistillationSettings(PaperTraining, ScenarioSettings):
    # Distillation holds the new classes down, and so do exemplars, so with them it needs less weight.
    gamma: NonNegativeFloat = Field(default_factory=lambda given: 1.5 if given.get("exemplars_per_class") else 4.0)
    alpha: NonNegativeFloat = 0.0
    temperature: PositiveFloat = 2.0
    old_softmax: Literal["all_classes", "old_classes", "each_phase"] = "all_classes"  # of Eq. 4
    # The defaults of these three are the paper's.
    classification: Rivals = "all_classes"  # of Eq. 2, when there are no exemplars
    feature_distance: Literal["sum", "mean"] = "sum"  # of Eq. 6
    increment_rate: PositiveFloat = 1.0  # the share of the learning rate at which increments move the network


class TemporalSettings(DistillationSettings):
    alpha: NonNegativeFloat = 0.001


class SpatialSettings(TemporalSettings):
    increments_train_cnn = True

    beta: NonNegativeFloat = 1.0


class UCIRSettings(StreamTraining, LUCIRSettings):
    own = LUCIRSettings.own

    head: Literal["cosine"] = "cosine"
    head_init: HeadInit = "class_means"
    exemplars_per_class: PositiveInt = 5


class PODNetSettings(StreamReplay):
    shares_base = False
    own: ClassVar[tuple[str, ...]] = ("head", "head_init")

    head: Literal["proxies"] = "proxies"
    head_init: HeadInit = "class_means"
    exemplars_per_class: NonNegativeInt = 5
    margin: NonNegativeFloat = 0.6
    maps: NonNegativeFloat = 3.0
    flat: NonNegativeFloat = 1.0


class TCDSettings(PODNetSettings):
    own = (*PODNetSettings.own, "network")

    network: Literal["ts_lstm"] = "ts_lstm"
    orthogonality: NonNegativeFloat = 0.1
