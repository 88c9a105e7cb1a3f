"""A model file: one safetensors file whose metadata is JSON. Loading it runs no code from it."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import SoftFileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from avlearn.errors import UserError
from avlearn.files import PathLike, write_bytes
from avlearn.teaching.migration import from_format_1

log = logging.getLogger(__name__)

FORMAT = 2
SAVE_SECONDS = 120


def write_model(path: PathLike, kind: str, header: str, arrays: dict[str, np.ndarray]) -> None:
    """Whatever happens, `path` holds either its old content or the whole new model."""
    metadata = {"avlearn_format": str(FORMAT), "kind": kind, "header": header, "sha256": _checksum(header, arrays)}
    write_bytes(Path(path), save(arrays, metadata))


@contextmanager
def replacing(path: Path) -> Iterator[None]:
    """Keep other lessons from saving this model for the block. A file marks that, so it holds across nodes too."""
    target = path.resolve()
    lock = SoftFileLock(target.with_name(f".{target.name}.lock"))
    try:
        lock.acquire(timeout=1)
    except Timeout:
        log.warning("Waiting for another command, which is saving %s.", path)
        try:
            lock.acquire(timeout=SAVE_SECONDS)
        except Timeout:
            raise UserError(
                f"Another command is still saving {path}. If it was killed, delete {lock.lock_file}. "
                "Then give this lesson again."
            ) from None
    try:
        yield
    finally:
        lock.release()


def version_of(path: Path) -> str:
    """A value that changes whenever the model's file does."""
    return _metadata(path).get("sha256", "")


def has_lessons(path: Path, phases: int) -> bool:
    """Whether the workflow's model at `path` has been taught more since the workflow gave it `phases` phases."""
    with suppress(UserError, KeyError, ValueError):
        header = json.loads(_metadata(path)["header"])
        return bool(header["description"].get("lessons") or header["phase"] != phases)
    return False


def model_kind(path: PathLike) -> str:
    return _metadata(path).get("kind", "classifier")


def read_model(path: PathLike, kind: str) -> tuple[str, dict[str, np.ndarray]]:
    """The header and the arrays, in the present format."""
    if (found := model_kind(path)) != kind:
        raise UserError(f"{path} is a {found}, not a {kind}.")
    with safe_open(path, "np") as file:
        metadata, arrays = file.metadata(), {name: file.get_tensor(name).copy() for name in file.keys()}  # noqa: SIM118
    if metadata.get("sha256") != _checksum(metadata.get("header", ""), arrays):
        raise UserError(f"{path} is damaged: its checksum does not match.")
    if (metadata["avlearn_format"], kind) == ("1", "classifier"):
        try:
            return from_format_1(metadata["header"], arrays)
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(f"{path} is not a valid avlearn model: {error}") from None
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
    if metadata["avlearn_format"] not in map(str, range(1, FORMAT + 1)):
        raise UserError(
            f"{path} has model format {metadata['avlearn_format']}, and this release reads up to format {FORMAT}. "
            "Upgrade avlearn."
        )
    return metadata


def _checksum(header: str, arrays: dict[str, np.ndarray]) -> str:
    checksum = hashlib.sha256(header.encode())
    for name in sorted(arrays):
        checksum.update(arrays[name].ravel().data)
    return checksum.hexdigest()
