"""The settings of the three-stream paper's methods and baselines."""

from typing import ClassVar, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from avlearn.config.methods import HeadInit, HeadKind, Network, ReplaySettings, Training
from avlearn.config.methods.baselines import LUCIRSettings


class StreamTraining(Training):
    """The three-stream system's network."""

    network: Network = "ts_lstm"
    width: PositiveInt = 256
    head: HeadKind = "linear"
    head_init: HeadInit = "similar"
    learning_rate: PositiveFloat = 2e-4
    batch_size: PositiveInt = 8


class StreamReplay(StreamTraining, ReplaySettings):
    exemplars_per_class: NonNegativeInt = 0


class ScenarioSettings(StreamReplay):
    own = ("head",)

    head: Literal["linear"] = "linear"


class DistillationSettings(ScenarioSettings):
    temperature: PositiveFloat = 2.0
    increment_rate: PositiveFloat = 0.1  # the share of the learning rate at which increments move the network
    gamma: NonNegativeFloat = 10.0
    alpha: NonNegativeFloat = 0.0


class TemporalSettings(DistillationSettings):
    alpha: NonNegativeFloat = 1.0


class SpatialSettings(TemporalSettings):
    needs_activations = True

    beta: NonNegativeFloat = 1.0
    cnn_learning_rate: PositiveFloat = 5e-6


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
