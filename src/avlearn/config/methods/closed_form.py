"""The settings of the methods that need no gradients. What is left unset is chosen in the first phase."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from avlearn.config.methods import MethodSettings


class PooledSettings(MethodSettings):
    normalize: Literal["sqrt", "unit", "none"] | None = None
    pooling: Literal["mean", "max", "mean_std"] | None = None
    stream_weights: dict[str, NonNegativeFloat] | None = None


class RidgeSettings(PooledSettings):
    random_features: int | None = Field(default=None, ge=0, le=16384)
    bandwidth: PositiveFloat | dict[str, PositiveFloat] | None = None  # for all streams, or by stream
    penalty: PositiveFloat | None = None  # λ; None for the likeliest one, in each phase
    silence_weight: NonNegativeFloat | None = None


class NamedRidgeSettings(RidgeSettings):
    name_weight: NonNegativeFloat = 1.0  # beside a class's clips; with 0, no name is read

    @property
    def reads_names(self) -> bool:
        return self.name_weight > 0


class NamesSettings(MethodSettings):
    @property
    def reads_names(self) -> bool:
        return True


class JoinedSettings(PooledSettings):
    centre: bool | None = None


class FeCAMSettings(JoinedSettings):
    shrinkage: PositiveFloat | None = None  # γ₁
    off_diagonal: float | None = Field(default=None, ge=0, le=1)  # γ₂, as a share of γ₁


class RanPACSettings(JoinedSettings):
    random_features: int = Field(default=10_000, ge=1, le=16384)
    penalty: PositiveFloat | None = None  # λ, as a multiple of the random features' total variance
