"""Reading weights from safetensors or torch files, whole or in shards. Only tensors are ever unpickled."""

import hashlib
import pickle
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from avlearn.errors import UserError
from avlearn.files import read_json
from avlearn.hashing import file_sha256


def is_sharded(checkpoint: Path) -> bool:
    return checkpoint.name.endswith(".index.json")


def files_of(checkpoint: Path) -> list[Path]:
    """The shards that an index names, or else the checkpoint itself."""
    if not is_sharded(checkpoint):
        return [checkpoint]
    try:
        names = sorted(set(read_json(checkpoint)["weight_map"].values()))
        if names and all(Path(name).name == name for name in names):
            return [checkpoint.with_name(name) for name in names]
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise UserError(f"{checkpoint} is no index of shards: it needs a `weight_map` that names files beside it.")


def checkpoint_sha256(checkpoint: Path) -> str:
    """A file's SHA-256. For shards, the SHA-256 of theirs, joined in the order of their names."""
    if lacking := [file.name for file in files_of(checkpoint) if not file.is_file()]:
        raise UserError(f"{checkpoint} names shards that are not beside it: {', '.join(lacking)}.")
    hashes = "".join(map(file_sha256, files_of(checkpoint)))
    return hashlib.sha256(hashes.encode()).hexdigest() if is_sharded(checkpoint) else hashes


def read_state(checkpoint: Path) -> dict[str, Tensor]:
    return {key: value for file in files_of(checkpoint) for key, value in _read_file(file).items()}


def _read_file(file: Path) -> dict[str, Tensor]:
    try:
        state = load_file(file) if file.suffix == ".safetensors" else torch.load(file, "cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise UserError(
            f"{file} is damaged, or holds Python objects besides tensors. Loading those could run code, so avlearn "
            "does not. Save the model's state dict alone, best as safetensors."
        ) from None
    except (RuntimeError, KeyError, IndexError, EOFError, OSError, SafetensorError) as error:
        raise UserError(f"{file} is damaged, or is no file of weights: {str(error)[:300]}") from None
    if not isinstance(state, dict):
        raise UserError(f"{file} holds a {type(state).__name__}, not a state dict.")
    return state
