"""The papers' datasets, as the config entries that a user would otherwise write."""

from typing import Any

from avlearn.config import class_orders

HAD_TRAINING = {
    "head": "linear",
    "standardize": False,
    "learning_rate": 3e-5,
    "batch_size": 256,
    "epochs": 10,
    "min_steps": 0,
}
AVE_TRAINING = HAD_TRAINING | {"head": "cosine", "batch_size": 16}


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
        "features": "paper",
        "training": HAD_TRAINING,
    }


def _three_stream(layout: str, root: str, base_classes: int, phases: list[int], exemplars: int = 5) -> dict[str, Any]:
    """Section 4.3 of the three-stream paper."""
    return {
        "layout": layout,
        "root": f"data/{root}",
        "base_classes": base_classes,
        "phases": phases,
        "exemplars_per_class": exemplars,
        "features": "three_stream",
        "methods": ["three_stream", "three_stream_cd", "three_stream_cd_tfd", "three_stream_static"],
        "seeds": [0, 1, 2],
        "class_order": "per_seed",
        "training": {"learning_rate": 5e-5, "batch_size": 8},
    }


def _av_cil(title: str, classes: list[str], step: int, memory: int) -> dict[str, Any]:
    """Pian et al. 2023."""
    return {
        "title": title,
        "classes": classes,
        "classes_per_phase": step,
        "memory": memory,
        "features": "strong",
        "methods": ["finetune", "lwf", "icarl", "ssil", "avcil_temporal", "ridge", "joint"],
        "training": {
            "network": "sound_guided",
            "width": 768,
            "head": "linear",
            "head_init": "random",
            "standardize": False,
            "learning_rate": 1e-3,
            "weight_decay": 1e-4,
            "batch_size": 256,
            "epochs": 200,
            "min_steps": 0,
            "keep_epoch": "best",
        },
    }


def _split_anew(share: float) -> dict[str, Any]:
    """The published clip lists are pickles, which are never loaded. This gives their sizes."""
    return {"split": {"val": share, "test": share, "ignore_given": True}}


BUILTIN_DATASETS = {
    "avk100": _avk(100, [5, 10]),
    "avk200": _avk(200, [10, 20]),
    "avk400": _avk(400, [20, 40]),
    "extra_avk": _avk(200, [10, 20])
    | {"layout": "kinetics600_new", "root": "data/kinetics600", "clips_per_class": 200},
    "ave": {
        "layout": "ave",
        "root": "data/ave",
        "base_classes": 10,
        "phases": [3, 6],
        "memory": 140,
        "features": "paper",
        "training": AVE_TRAINING,
    },
    "ave_ci": _av_cil("AVE-CI", class_orders.AVE_CI, 7, 340)
    | {"layout": "ave", "root": "data/ave", "method_defaults": {"avcil_temporal": {"instance_contrast": 0.5}}},
    "ks_ci": _av_cil("K-S-CI", class_orders.KS_CI, 6, 500)
    | {"layout": "kinetics", "root": "data/kinetics400", **_split_anew(0.085)},
    "vs100_ci": _av_cil("VS100-CI", class_orders.VS100_CI, 10, 1500)
    | {"layout": "vggsound", "root": "data/vggsound", **_split_anew(0.082)},
    "ucf101": _three_stream("ucf101", "ucf101", 51, [5, 10, 25]),
    "hmdb51": _three_stream("hmdb51", "hmdb51", 26, [5, 25]),
    "kinetics400": _three_stream("kinetics", "kinetics400", 300, [5, 10, 20], exemplars=15),
    "mediaeval2015": {
        "layout": "liris",
        "root": "data/liris-accede",
        "positive": "violence",
        "split": {"val": 0.3},
        "features": "violence",
        "detection": {"vocabulary_frames": 6_000_000},  # all of dev-train, as in the paper
    },
}
