"""Writes that leave either the old file or the whole new one, and that need no lock."""

import json
import os
import shutil
import socket
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from avlearn.errors import UserError
from avlearn.hashing import digest

PathLike = str | os.PathLike[str]
SCRATCH, REMOVED = "." + "[0-9a-f]" * 8 + ".*", "removed"

_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
KERNEL = _BOOT_ID.read_text().strip() if _BOOT_ID.exists() else socket.gethostname()
# An id that processes share if they can see each other. It differs on another node, and in another container.
MACHINE = digest(KERNEL, os.path.realpath("/proc/self/ns/pid").rpartition("/")[2])[:8]


def scratch_name(path: Path) -> Path:
    """A hidden name beside `path` that no other writer has. It says which process it belongs to."""
    return path.with_name(f".{MACHINE}.{os.getpid()}-{uuid.uuid4().hex[:8]}.{path.name}")


def sweep(folder: Path, only: str | None = None) -> None:
    """Remove the scratch files and folders that killed processes of this machine left, or `only` one name's."""
    for scratch in list(folder.glob(f".{MACHINE}.[0-9]*-????????.*")):
        _, _, owner, name = scratch.name.split(".", 3)
        try:
            os.kill(int(owner.partition("-")[0]), 0)
        except ProcessLookupError:
            if name in (only or name, REMOVED):
                with suppress(PermissionError):
                    remove(scratch)
        except PermissionError:  # another user's process
            continue


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Remove `path`. It is renamed first, so that a half-deleted folder is never left under its name."""
    with suppress(FileNotFoundError):
        _delete(path.rename(scratch_name(path.with_name(REMOVED))))


@contextmanager
def atomic(path: Path, first_wins: bool = False) -> Iterator[Path]:
    """Yield a scratch name for a file or folder, and rename it to `path` if the block succeeds.

    With `first_wins`, a folder that another writer has put there stays, as others may be reading it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    sweep(path.parent, path.name)
    scratch = scratch_name(path)
    try:
        yield scratch
        if not scratch.is_dir():
            with scratch.open("rb") as file:
                os.fsync(file.fileno())
        elif not first_wins:
            remove(path)
        try:
            scratch.replace(path)
        except OSError:
            if not (scratch.is_dir() and path.is_dir()):
                raise
    finally:
        _delete(scratch)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A temporary folder. If a killed process leaves one behind, it is removed when the next one is made."""
    sweep(parent := Path(tempfile.gettempdir()), "avlearn")
    (folder := scratch_name(parent / "avlearn")).mkdir(0o700)
    try:
        yield folder
    finally:
        _delete(folder)


def write_bytes(path: Path, content: bytes) -> None:
    """A link to `path`'s file stays a link, and the file keeps its group and permissions.

    Also for safetensors, whose own writer ignores the umask and reports a full disk as its own error.
    """
    with atomic(target := path.resolve()) as scratch, scratch.open("xb") as file:
        with suppress(FileNotFoundError, PermissionError):
            shutil.copymode(target, scratch)
            os.chown(scratch, -1, target.stat().st_gid)
        file.write(content)


def check_writable(path: Path) -> None:
    (folder := path.resolve().parent).mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()


def check_output(path: Path, suffix: str) -> None:
    """Before the slow work starts, so that a wrong path costs nothing and replaces no video."""
    if path.suffix.lower() != suffix or path.is_dir():
        raise UserError(f"{path} should be a file whose name ends in {suffix}.")
    check_writable(path)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, value: object, indent: int | None = None) -> None:
    write_text(path, json.dumps(value, indent=indent) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def bytes_under(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())
