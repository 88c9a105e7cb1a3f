"""The settings of HAD, with the paper's symbols and equations."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from avlearn.config.methods import ReplaySettings


class HADSettings(ReplaySettings):
    own = ("network",)

    network: Literal["attention"] = "attention"
    noise: NonNegativeFloat = 0.05  # λ
    beta: NonNegativeFloat = 5.0
    gamma: NonNegativeFloat = 0.2
    eta: NonNegativeFloat = 25.0
    low_level_augmentation: bool = True  # Eq. 4
    high_level_augmentation: bool = True  # Eq. 6
    video_logits: bool = True  # Eq. 8
    distribution_logits: bool = True  # Eq. 12
    video_correlation: bool = True  # Eq. 15
    snippet_correlation: bool = True  # Eq. 17
    correlation_of: Literal["both", "sound", "picture"] = "both"  # Eq. 18
    segmental: bool = True  # False lets Eq. 4 train the classifier too: the paper's HAD-N
    temperature: PositiveFloat = 2.0
    hull_samples: PositiveInt = 4
