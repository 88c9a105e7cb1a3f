"""The user's cache folder, which holds converted networks and the store of `learn` and `predict`."""

import os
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
