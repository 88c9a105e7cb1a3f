"""The settings of avlearn's own methods for the three-stream network. The `raised` ones switch every addition on."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from avlearn.config.methods import Rivals
from avlearn.config.methods.three_stream import DistillationSettings, ScenarioSettings, StreamTraining


class RaisedSettings(ScenarioSettings):
    raise_classifiers: bool = True


class RaisedDistillationSettings(DistillationSettings):
    standardize: bool = True
    dropout: float = Field(default=0.1, ge=0, lt=1)
    learning_rate: PositiveFloat = 2e-4
    min_steps: NonNegativeInt = 30
    raise_classifiers: bool = True
    gamma: NonNegativeFloat = 10.0
    old_softmax: Literal["all_classes", "old_classes", "each_phase"] = "old_classes"
    classification: Rivals = "new_classes"
    feature_distance: Literal["sum", "mean"] = "mean"
    increment_rate: PositiveFloat = 0.1


class RaisedTemporalSettings(RaisedDistillationSettings):
    alpha: NonNegativeFloat = 1.0


class RaisedSpatialSettings(RaisedTemporalSettings):
    increments_train_cnn = True

    beta: NonNegativeFloat = 1.0


class MeanReplaySettings(StreamTraining):
    variance_floor: PositiveFloat = 0.3  # as a share of the stream's mean variance
    distillation: NonNegativeFloat = 0.5
    temperature: PositiveFloat = 2.0
