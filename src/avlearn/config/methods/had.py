"""The settings of HAD, with the paper's symbols and equations."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from avlearn.config.methods import ReplaySettings, Rivals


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
    classification: Rivals = "all_classes"  # of L_cls; new_classes is CCIL's loss, and not the paper's
    correlation_mean: Literal["rows", "entries"] = "rows"  # of the KL in Eqs. 15 and 17
    # Raw dot products magnify any difference, so unequal dropout would make HCD's gradient almost all noise.
    old_dropout: Literal["same", "none"] = "same"  # as the new model's
    temperature: PositiveFloat = 2.0
    hull_samples: PositiveInt = 4
