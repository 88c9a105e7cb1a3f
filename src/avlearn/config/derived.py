"""Datasets that are named after another, such as `ucf101.fold2`, and differ from it only in their split."""

from typing import Any

FOLDS = (1, 2, 3)
LAYOUTS_WITH_FOLDS = ("ucf101", "hmdb51")
VALIDATION_SHARE = 0.2
# What follows the dot, and the keys that it changes.
DERIVED: dict[str, dict[str, Any]] = {
    "val": {"split": {"val": VALIDATION_SHARE}},
    **{f"fold{fold}": {"fold": fold} for fold in FOLDS},
}
