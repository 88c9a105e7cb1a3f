"""A model file: one safetensors file whose metadata is JSON. Loading it runs no code from it."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, PositiveFloat
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from avlearn.errors import UserError
from avlearn.extractors.backbone import Backbone
from avlearn.files import PathLike, write_bytes
from avlearn.store.view import FeatureView

FORMAT = 1


class Inputs(BaseModel):
    """How a model's features are made, and from clips of what length."""

    backbones: list[Backbone]
    precisions: dict[str, list[str]]  # backbone id: the precisions that its training features had
    typical_seconds: PositiveFloat
    longest_seconds: PositiveFloat


def inputs_of(view: FeatureView, backbones: list[Backbone]) -> dict[str, Any]:
    """The fields of `Inputs` for a model trained on this store."""
    computed, seconds = {b.id: view.attrs["backbones"][b.name]["computed"] for b in backbones}, view.column("seconds")
    return {
        "backbones": backbones,
        "precisions": {key: sorted({entry["precision"] for entry in entries}) for key, entries in computed.items()},
        "typical_seconds": float(np.median(seconds[view.splits == "train"])),
        "longest_seconds": seconds.max(),
    }


def write_model(path: PathLike, kind: str, header: str, arrays: dict[str, np.ndarray]) -> None:
    """Whatever happens, `path` holds either its old content or the whole new model."""
    metadata = {"avlearn_format": str(FORMAT), "kind": kind, "header": header, "sha256": _checksum(header, arrays)}
    write_bytes(Path(path), save(arrays, metadata))


def model_kind(path: PathLike) -> str:
    return _metadata(path).get("kind", "classifier")


def read_model(path: PathLike, kind: str) -> tuple[str, dict[str, np.ndarray]]:
    """The header and the arrays."""
    if (found := model_kind(path)) != kind:
        raise UserError(f"{path} is a {found}, not a {kind}.")
    with safe_open(path, "np") as file:
        metadata, arrays = file.metadata(), {name: file.get_tensor(name).copy() for name in file.keys()}  # noqa: SIM118
    if metadata.get("sha256") != _checksum(metadata.get("header", ""), arrays):
        raise UserError(f"{path} is damaged: its checksum does not match.")
    return metadata["header"], arrays


def _metadata(path: PathLike) -> dict[str, str]:
    if not Path(path).is_file():
        raise UserError(f"There is no model file at {path}.")
    try:
        with safe_open(path, "np") as file:
            metadata: dict[str, str] = file.metadata() or {}
    except SafetensorError as error:
        raise UserError(f"{path} is cut short, or is not an avlearn model ({error}).") from None
    if "avlearn_format" not in metadata:
        raise UserError(f"{path} is not an avlearn model. `avlearn learn` and the models/ targets make them.")
    if metadata["avlearn_format"] != str(FORMAT):
        raise UserError(
            f"{path} has model format {metadata['avlearn_format']}, and this release reads format {FORMAT}. "
            "Upgrade avlearn."
        )
    return metadata


def _checksum(header: str, arrays: dict[str, np.ndarray]) -> str:
    checksum = hashlib.sha256(header.encode())
    for name in sorted(arrays):
        checksum.update(arrays[name].ravel().data)
    return checksum.hexdigest()
