"""The settings of the trained methods that audio-visual papers usually compare with."""

from typing import ClassVar, Literal

from pydantic import NonNegativeFloat, PositiveFloat

from avlearn.config.methods import ReplaySettings, Rivals, Training
from avlearn.config.methods.baselines import DERSettings


class LwFSettings(Training):
    distillation: NonNegativeFloat = 1.0
    temperature: PositiveFloat = 2.0
    classification: Rivals = "new_classes"


class SSILSettings(ReplaySettings):
    distillation: NonNegativeFloat = 1.0
    temperature: PositiveFloat = 2.0


class WASettings(ReplaySettings):
    own = ("head",)

    head: Literal["linear"] = "linear"
    temperature: PositiveFloat = 2.0


class DERPlusPlusSettings(DERSettings):
    beta: NonNegativeFloat = 0.5


class AVCILSettings(SSILSettings):
    own: ClassVar[tuple[str, ...]] = ("network", "head")

    network: Literal["sound_guided"] = "sound_guided"
    head: Literal["linear"] = "linear"
    learning_rate: PositiveFloat = 1e-4  # the paper's 1e-3 goes with batches of 256
    instance_contrast: NonNegativeFloat = 0.1  # λ_I
    class_contrast: NonNegativeFloat = 1.0  # λ_C
    contrast_temperature: PositiveFloat = 0.05
    attention: NonNegativeFloat = 0.5  # 1 − λ
