"""The base of every block of the config: unknown keys are errors that name the nearest valid one."""

from datetime import date
from typing import Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from avlearn.errors import UserError, unknown


def takes(annotation: Any, kind: type) -> bool:
    """Whether a field takes `kind`, alone or as an item."""
    if get_origin(annotation) is Literal:
        return any(type(choice) is kind for choice in get_args(annotation))
    parts = get_args(annotation)[get_origin(annotation) is dict :]
    return annotation in (kind, Any) or any(takes(part, kind) for part in parts)


def _check_type(key: str, annotation: Any, value: Any) -> None:
    """Refuse values that pydantic would silently convert, such as `yes` for the number 1."""
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, bool | date) and not takes(annotation, type(item)):
            if takes(annotation, str):
                raise UserError(f"{key} takes text, but YAML read it as {item}. Quote it, as in 'yes' or '2024-01-31'.")
            if takes(annotation, int) or takes(annotation, float):
                raise UserError(f"{key} takes a number, but YAML read it as {item}.")


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        for key, value in values.items():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
            _check_type(key, cls.model_fields[key].annotation, value)
        # YAML reads a key with nothing under it as null, which here means "the default".
        return {key: value for key, value in values.items() if value is not None}

    @classmethod
    def parse(cls, values: Any, *where: str) -> Self:
        """Validate `values`, found at the keys `where`; raise one `UserError` listing every problem."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = []
            # A default that depends on another key is not itself at fault when that key is.
            for problem in (each for each in error.errors() if each["type"] != "default_factory_not_called"):
                key = ".".join(map(str, (*where, *problem["loc"])))
                text = problem["msg"].removeprefix("Value error, ")
                if problem["type"] not in ("value_error", "missing"):
                    text += f" (got {problem['input']!r})"
                if problem["type"] == "string_type" and isinstance(problem["input"], bool | date | None):
                    text += ". Quote it, or YAML does not read it as text"
                problems.append(f"{key}: {text}" if key else text)
            raise UserError("\n".join(problems)) from None

    def given(self) -> dict[str, Any]:
        """The keys that were written, as opposed to defaults."""
        return self.model_dump(exclude_unset=True)
