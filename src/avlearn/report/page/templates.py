"""The pages' templates, styles and scripts."""

import base64
import hashlib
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


def script_hash(text: str) -> str:
    """By which a page's policy allows that script and no other."""
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def small_page(template: str, script: str = "", **values: Any) -> str:
    text = script and asset(script)
    page = templates().get_template(template)
    return page.render(style=asset("page.css"), script=text, script_hash=script_hash(text), **values)
