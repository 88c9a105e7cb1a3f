"""An entry of `variants`: a method's settings, its title, and the values to search."""

import math
from itertools import product
from typing import Any, NamedTuple, Self

from avlearn.errors import UserError

MOST_CANDIDATES = 1000


class Variant(NamedTuple):
    settings: dict[str, Any]  # with any `method` and `features`
    title: str | None
    search: dict[str, list[Any]]

    @classmethod
    def of(cls, name: str, entry: dict[str, Any]) -> Self:
        settings = dict(entry)
        title, search, where = settings.pop("title", None), settings.pop("search", None) or {}, f"variants.{name}"
        if isinstance(title, dict | list):
            raise UserError(f"{where}.title should be text. Quote it.")
        if not isinstance(search, dict):
            raise UserError(f"{where}.search should give values for each setting, as in `search: {{eta: [5, 25]}}`.")
        for key, values in search.items():
            if key in ("method", "title", "search"):
                raise UserError(f"{where}.search: {key} is not a setting. List each method under a name of its own.")
            if key in settings:
                raise UserError(f"{where}: {key} is both set and searched. Leave one of them out.")
            if not (isinstance(values, list) and values):
                raise UserError(f"{where}.search.{key} should be a list of the values to try, as in [5, 25].")
        if (count := math.prod(map(len, search.values()))) > MOST_CANDIDATES:
            raise UserError(f"{where}.search has {count:,} combinations, and the limit is {MOST_CANDIDATES:,}.")
        return cls(settings, None if title is None else str(title), search)

    def candidates(self) -> list[dict[str, Any]]:
        """Each combination of the searched values. Without a search, there is one, which is empty."""
        return [dict(zip(self.search, values, strict=True)) for values in product(*self.search.values())]


def value_in_words(value: Any) -> str:
    if isinstance(value, dict):
        return f"({in_words(value)})"
    if isinstance(value, list):
        return f"[{', '.join(map(value_in_words, value))}]"
    if isinstance(value, float):
        return f"{value:.10g}"
    return {True: "true", False: "false", None: "null"}[value] if isinstance(value, bool | None) else str(value)


def in_words(settings: dict[str, Any]) -> str:
    """As in "eta 5, gamma 0.2"."""
    return ", ".join(f"{key} {value_in_words(value)}" for key, value in settings.items())
