"""Which runs each study needs. Imports no plotting or torch: the Snakefile reads it."""

from typing import Any, Literal, NamedTuple

from avlearn.config.features import MOTION_STREAMS

# A row or curve of a study: the configured method of this name, with these settings changed.
Arm = tuple[str, dict[str, Any]]


class Study(NamedTuple):
    title: str
    kind: Literal["table", "figure"]
    arms: dict[str, Arm]
    every_protocol: bool = False  # or else only the dataset's first
    with_configured_methods: bool = False
    split: Literal["val", "test"] = "test"  # a study that invites a choice of settings shows no test clips


MODULES = {
    "LMA": "low_level_augmentation",
    "HVA": "high_level_augmentation",
    "SLD": "video_logits",
    "DLD": "distribution_logits",
    "SCD": "snippet_correlation",
    "VCD": "video_correlation",
}
HAM, HLD, HCD = ("LMA", "HVA"), ("SLD", "DLD"), ("SCD", "VCD")
# Setting: its symbol, and the values tried. The paper's own value is always among them.
SWEEPS: dict[str, tuple[str, list[float]]] = {
    "beta": ("β", [1, 2.5, 5, 10, 20]),
    "gamma": ("γ", [0.05, 0.1, 0.2, 0.5, 1]),
    "eta": ("η", [1, 5, 25, 50, 100]),
    "noise": ("λ", [0, 0.01, 0.05, 0.1, 0.15, 0.2]),
}
COMPARED = ["finetune", "icarl", "lucir", "il2m", "der", "ccil", "cscct", "had", "joint"]
BASELINE: dict[str, Arm] = {"Baseline": ("finetune", {}), "No terms": ("had", dict.fromkeys(MODULES.values(), False))}
HAD: dict[str, Arm] = {"HAD": ("had", {})}


def _only(*modules: str) -> Arm:
    return "had", {setting: module in modules for module, setting in MODULES.items()}


def _halves(name: str, modules: tuple[str, str]) -> dict[str, Arm]:
    return BASELINE | {module: _only(module) for module in modules} | {name: _only(*modules)}


def _sweeps(*settings: str) -> dict[str, Arm]:
    return {f"{setting}={value}": ("had", {setting: value}) for setting in settings for value in SWEEPS[setting][1]}


_methods: dict[str, Arm] = {name: (name, {}) for name in COMPARED}
_modules = {"HAM": _only(*HAM), "HLD": _only(*HLD), "HCD": _only(*HCD), "HLD + HCD": _only(*HLD, *HCD)}
_variants: dict[str, Arm] = {
    "HAD-N": ("had", {"segmental": False}),
    "HAD-A": ("had", {"modality": "sound"}),
    "HAD-V": ("had", {"modality": "picture"}),
}
_supervised: dict[str, Arm] = {"Picture": ("joint", {"modality": "picture"}), "Picture and sound": ("joint", {})}

WITH_EXEMPLARS, RANDOM_START = ", exemplars", ", random start"
_free: dict[str, Arm] = {
    "3Stream-D": ("three_stream", {}),
    "3Stream + cD": ("three_stream_cd", {}),
    "3Stream + cD + tfD": ("three_stream_cd_tfd", {}),
}
_distilled = dict(list(_free.items())[1:])
_scenarios = {
    name + WITH_EXEMPLARS: (method, {"exemplars_per_class": "dataset"}) for name, (method, _) in _distilled.items()
} | _free
_baselines: dict[str, Arm] = {"UCIR": ("ucir", {}), "PODNet": ("podnet", {}), "TCD": ("tcd", {})}
_own: dict[str, Arm] = {
    f"{name} (ours)": (name, {}) for name in ("raised", "raised_cd", "raised_cd_tfd", "mean_replay")
}
_bounds: dict[str, Arm] = {"Fine-tuning": ("three_stream_finetune", {}), "Static": ("three_stream_static", {})}
_starts: dict[str, Arm] = {
    name + suffix: (method, changes | {"head_init": start})
    for name, (method, changes) in _scenarios.items()
    for suffix, start in (("", "similar"), (RANDOM_START, "random"))
}
_spatial: dict[str, Arm] = _distilled | {"3Stream + cD + tfD + sfD": ("three_stream_cd_tfd_sfd", {})}
_alone: dict[str, Arm] = {
    **{f"{stream.title()} alone": ("three_stream_static", {"streams": [stream]}) for stream in MOTION_STREAMS},
    "All streams": ("three_stream_static", {}),
    "All streams, chunked LSTM": ("three_stream_static", {"network": "chunked_lstm"}),
}

HAD_STUDIES = {
    "statistics": Study("Dataset and protocols (Table I)", "table", {}, every_protocol=True),
    "methods": Study("Methods by protocol (Tables II and VII)", "table", _methods, True, True),
    "differences": Study("HAD minus each other method", "table", _methods, True, True),
    "classes": Study("Accuracy of each class after the last phase", "table", _methods, False, True),
    "modules": Study("HAD's modules (Table III)", "table", BASELINE | _modules | HAD),
    "augmentation": Study("Levels of augmentation (Table IV)", "table", _halves("HAM", HAM)),
    "logits": Study("Levels of logit distillation (Table V)", "table", _halves("HLD", HLD)),
    "correlation": Study("Levels of correlation distillation (Table VI)", "table", _halves("HCD", HCD)),
    "supervised": Study("Joint training by modality (Table VIII)", "table", _supervised),
    "storage": Study("Storage (Table IX)", "table", HAD),
    "curves": Study("Accuracy by phase (Figure 4)", "figure", _methods, True, True),
    "variants": Study("HAD-N, HAD-A and HAD-V (Figure 5)", "figure", HAD | _variants),
    "weights": Study("Loss weights (Figure 6)", "figure", _sweeps("beta", "gamma", "eta"), split="val"),
    "noise": Study("Noise intensity (Figure 7)", "figure", _sweeps("noise"), split="val"),
    "lipschitz": Study("Lipschitz probe (Figure 8)", "figure", HAD),
}
THREE_STREAM_STUDIES = {
    "distillation": Study(
        "Three streams and their baselines (Tables 2 and 3)", "table", _baselines | _scenarios | _own | _bounds, True
    ),
    "initialization": Study("Starting new classifiers from similar ones (Table 4)", "table", _starts, True),
    "spatial": Study("Spatial distillation (Table 5)", "table", _spatial),
    "streams": Study("Static training on each stream", "table", _alone),
    "steps": Study("Accuracy by phase (Figure 3)", "figure", _baselines | _scenarios, True),
}
STUDIES = HAD_STUDIES | THREE_STREAM_STUDIES
# The pages that gather them: name, title, studies.
PAGES = {"studies": ("the HAD paper", HAD_STUDIES), "three_stream": ("the three-stream paper", THREE_STREAM_STUDIES)}
