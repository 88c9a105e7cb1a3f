"""Where things lie in a working directory. The same functions give the rules their patterns."""

import re
from pathlib import Path

STORE = Path("store")
FINGERPRINTS, CHOICES = STORE / "fingerprints", STORE / "choices"
REPORT = Path("results", "report.html")
REPORT_FRAMES = Path("results", "report_frames")
COMPARISON, RUN_LIST = Path("results", "comparison.tex"), Path("results", "runs.csv")
PREDICTIONS = {"val": "val_predictions.safetensors", "test": "predictions.safetensors"}  # in a phase's folder
STATE = Path(".snakemake", "avlearn")
# Snakemake takes an output that it has no record of to be up to date. This file is lost with those records,
# and is then newer than every output, which reruns the rules that have it as an input.
RECORDS_BEGAN = STATE / "began"


def lock(name: str) -> Path:
    return STATE / "locks" / name


def backbone(key: str) -> Path:
    return STORE / "backbones" / f"{key}.json"


def tail(backbone_id: str) -> Path:
    return STORE / "tails" / f"{backbone_id}.safetensors"


def names(dataset: str, backbone_id: str, digest: str) -> Path:
    return STORE / "names" / dataset / backbone_id / f"{digest}.safetensors"


def index(dataset: str) -> Path:
    return STORE / "index" / f"{dataset}.json"


def hash_cache(dataset: str) -> Path:
    return STORE / "hashes" / f"{dataset}.json"


def plan(kind: str, dataset: str) -> Path:
    return STORE / "plans" / kind / f"{dataset}.json"


def view(kind: str, dataset: str) -> Path:
    return Path("decoded" if kind == "frames" else kind, f"{dataset}.zarr")


def data_report(dataset: str) -> Path:
    return Path("results", f"{dataset}_data.json")


def data_page(dataset: str) -> Path:
    return Path("results", f"{dataset}_data.md")


def training_data(dataset: str) -> list[Path]:
    """The features, and the data report that shows them to be fit for training."""
    return [view("features", dataset), data_report(dataset)]


def exported(dataset: str) -> Path:
    return Path("npy", dataset)


def base_run(dataset: str, classes: int | str, seed: int | str, digest: str) -> Path:
    return STORE / "runs" / dataset / f"base{classes}" / f"seed{seed}" / digest


def run(dataset: str, increments: int | str, seed: int | str, digest: str) -> Path:
    return STORE / "runs" / dataset / f"{increments}phase" / f"seed{seed}" / digest


def curves(run_folder: Path, method: str) -> Path:
    *_, dataset, protocol, seed, digest = run_folder.parts
    return Path(
        "logs", "tensorboard", dataset, protocol, f"{re.sub(r'[^A-Za-z0-9_]', '_', method)}_{seed}_{digest[:6]}"
    )


def trained(run_folder: Path, phase: int | str) -> Path:
    """The marker of a run that has reached `phase`."""
    return run_folder / f"phase{phase}.done"


def choice(dataset: str, increments: int | str, method: str, digest: str) -> Path:
    return CHOICES / dataset / f"{increments}phase" / method / f"{digest}.json"


def model(dataset: str, increments: int | str, method: str) -> Path:
    return Path("models", f"{dataset}_{increments}phase", method)


def results(dataset: str, increments: int | str) -> Path:
    return Path("results", f"{dataset}_{increments}phase.json")


def fold_results(dataset: str, increments: int | str) -> Path:
    return Path("results", f"{dataset}_{increments}phase_folds.json")


def vocabulary(dataset: str, cue: str, digest: str) -> Path:
    return STORE / "vocabularies" / dataset / f"{cue}-{digest}.safetensors"


def cue(dataset: str, name: str, digest: str) -> Path:
    return STORE / "cues" / dataset / f"{name}-{digest}.safetensors"


def detection(dataset: str) -> Path:
    return Path("results", f"{dataset}_detection.json")


def trec(dataset: str) -> Path:
    return Path("results", "trec", dataset)


def detector(dataset: str) -> Path:
    return Path("models", f"{dataset}_detection")


def tables(name: str) -> list[Path]:
    return [Path("results", "tables", f"{name}.{suffix}") for suffix in ("md", "csv", "tex")]


def figures(name: str) -> list[Path]:
    return [Path("results", "figures", f"{name}.{suffix}") for suffix in ("png", "pdf")]


def study_pages(dataset: str, page: str) -> list[Path]:
    return [Path("results", f"{dataset}_{page}.{suffix}") for suffix in ("md", "tex")]
