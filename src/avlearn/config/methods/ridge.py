"""The settings of `ridge`."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from avlearn.config.methods import MethodSettings


class RidgeSettings(MethodSettings):
    """What is left unset is chosen by cross-validation in the first phase."""

    normalize: Literal["sqrt", "unit", "none"] | None = None
    pooling: Literal["mean", "max", "mean_std"] | None = None
    random_features: int | None = Field(default=None, ge=0, le=16384)
    bandwidth: PositiveFloat | None = None
    stream_weights: dict[str, NonNegativeFloat] | None = None
    penalty: PositiveFloat | None = None  # λ
