"""Models of a user's own method. The file names its class, but only code that the user names again is imported."""

import inspect
import logging
from pathlib import Path
from typing import Any

from avlearn.config.methods.registry import METHODS
from avlearn.config.plugins import is_plugin, method_class
from avlearn.errors import UserError
from avlearn.files import PathLike
from avlearn.hashing import file_sha256
from avlearn.phrases import printable

log = logging.getLogger(__name__)


def method_record(method: str) -> dict[str, Any]:
    """What a model says of its method. A file's folders would tell of the user's machine."""
    if not is_plugin(method):
        return {"method": method}
    return {"method": Path(method).name, "code": file_sha256(Path(inspect.getfile(method_class(method))))[:24]}


def code_for(model: PathLike, saved: str, saved_digest: str | None, named: str | None) -> str:
    """The method to open a model with, given the one that it was `saved` by and any that the user has `named`."""
    if saved in METHODS:
        return saved
    if not is_plugin(saved := printable(saved)):
        raise UserError(f"{model} was made by the method '{saved}', which this release of avlearn lacks.")
    if not (named and is_plugin(named)):
        raise UserError(
            f"{model} was made by '{saved}', which is not part of avlearn, and a model holds no code. "
            "If you have that code and trust it, name it with --method FILE.py:CLASS, or with `method` in Python."
        )
    if named.rpartition(":")[2] != saved.rpartition(":")[2]:
        raise UserError(f"{model} was made by '{saved}', and not by '{named}'.")
    if method_record(named)["code"] != saved_digest:
        log.warning("%s has been edited since it made %s, so its answers may differ.", named.rpartition(":")[0], model)
    return named
