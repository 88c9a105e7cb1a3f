"""The papers' datasets, as the config entries that a user would otherwise write."""

from typing import Any

HAD_TRAINING = {
    "head": "linear",
    "standardize": False,
    "learning_rate": 3e-5,
    "batch_size": 256,
    "epochs": 10,
    "min_steps": 0,
}


def _avk(classes: int, phases: list[int]) -> dict[str, Any]:
    """Table I of the HAD paper."""
    return {
        "layout": "kinetics",
        "root": "data/kinetics400",
        "classes": classes,
        "split": {"val": 0.2, "test": 0.2, "ignore_given": True},
        "base_classes": classes // 2,
        "phases": phases,
        "memory": 10 * classes,
        "training": HAD_TRAINING,
    }


BUILTIN_DATASETS = {"avk100": _avk(100, [5, 10]), "avk200": _avk(200, [10, 20]), "avk400": _avk(400, [20, 40])}
