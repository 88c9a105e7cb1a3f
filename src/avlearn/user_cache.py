"""The user's cache folder, which holds converted networks and the store of the commands."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from avlearn.errors import UserError


def cache_folder() -> Path:
    return Path(os.environ.get("AVLEARN_CACHE") or user_cache_path("avlearn")).expanduser().absolute()


def store_folder() -> Path:
    """One for each user, as several may share a cache for its networks."""
    return cache_folder() / f"store-{os.getuid()}"


@contextmanager
def writing_to_cache() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"The cache {cache_folder()} cannot be written: {error.strerror or error}. "
            "Set the environment variable AVLEARN_CACHE to a folder that can be."
        ) from None


def private_store() -> Path:
    """The user's store, once it is there, can be written, and is closed to others."""
    folder = store_folder()
    with writing_to_cache():
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if folder.lstat().st_uid != os.getuid():
            raise PermissionError(f"{folder.name} in it belongs to another user")
        folder.chmod(0o700)
        tempfile.TemporaryFile(dir=folder).close()
    return folder
