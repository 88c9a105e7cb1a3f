"""The settings of the baselines in the HAD paper."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from avlearn.config.methods import HeadKind, ReplaySettings


class ICaRLSettings(ReplaySettings):
    shares_base = False
    own = ("head",)

    head: HeadKind = "linear"


class LUCIRSettings(ReplaySettings):
    own = ("head", "head_init")

    head: Literal["cosine"] = "cosine"
    distillation: NonNegativeFloat = 5.0
    margin: NonNegativeFloat = 0.5
    hardest: PositiveInt = 2


class CSCCTSettings(LUCIRSettings):
    clustering: NonNegativeFloat = 3.0
    transfer: NonNegativeFloat = 1.5
    temperature: PositiveFloat = 2.0


class CCILSettings(ReplaySettings):
    distillation: NonNegativeFloat = 5.0
    temperature: PositiveFloat = 2.0


class DERSettings(ReplaySettings):
    exemplars: Literal["reservoir", "random", "herding"] = "reservoir"  # type: ignore[assignment]
    alpha: NonNegativeFloat = 0.3
