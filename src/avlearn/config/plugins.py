"""Methods from the user's own code, named `file.py:Class` or `package.module:Class`."""

import sys
import typing
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from avlearn.config.methods import MethodSettings
from avlearn.config.methods.registry import METHODS
from avlearn.errors import UserError, unknown


def is_plugin(method: str) -> bool:
    return ":" in method


@cache
def method_class(method: str) -> Any:
    """A built-in or a user's method. This imports torch, so the Snakefile calls it only for a user's."""
    if not is_plugin(method) and method not in METHODS:
        raise unknown("method", method, METHODS)
    location, _, name = (method if is_plugin(method) else METHODS[method][0]).rpartition(":")
    file = Path(location).expanduser().resolve() if location.endswith(".py") else None
    if file:
        if not file.is_file():
            raise UserError(f"The method's file {file} does not exist.")
        sys.path.append(str(file.parent))
    try:
        module = import_module(file.stem if file else location)
    except ModuleNotFoundError as error:
        raise UserError(f"The method {method} cannot be imported: {error}.") from None
    if file and Path(module.__file__ or "").resolve() != file:
        raise UserError(f"{file} has the name of another Python module. Rename it.")
    if not hasattr(module, name):
        raise UserError(f"{location}: {unknown('class', name, vars(module))}")
    return getattr(module, name)


def settings_class(method: str) -> type[MethodSettings]:
    """For a user's method, the settings in its base's brackets: `class Mine(MixedRehearsal[MySettings])`."""
    if method in METHODS:
        return METHODS[method][1]
    for ancestor in getattr(method_class(method), "__mro__", ()):
        for base in vars(ancestor).get("__orig_bases__", ()):
            for argument in typing.get_args(base):
                schema = argument.__bound__ if isinstance(argument, typing.TypeVar) else argument
                if isinstance(schema, type) and issubclass(schema, MethodSettings):
                    return schema
    raise UserError(f"{method} is not a subclass of one of avlearn's learners.")
