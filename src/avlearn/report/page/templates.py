"""The pages' templates, styles and scripts."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import jinja2

from avlearn.phrases import counted


def asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


def templates(shown: Callable[[Any], Any] | None = None) -> jinja2.Environment:
    """Every value is escaped, after `shown` has had it."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(asset),
        autoescape=True,
        finalize=shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters["counted"] = counted
    return environment
