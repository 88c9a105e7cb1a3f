"""The base of every block of the config: unknown keys are errors that name the nearest valid one."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from avlearn.errors import UserError, unknown


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        # YAML reads a key with nothing under it as null, which here means "the default".
        return {key: value for key, value in values.items() if value is not None}

    @classmethod
    def parse(cls, values: Any, *where: str) -> Self:
        """Validate `values`, found at the keys `where`; raise one `UserError` listing every problem."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                key = ".".join(map(str, (*where, *problem["loc"])))
                text = problem["msg"].removeprefix("Value error, ")
                if problem["type"] not in ("value_error", "missing"):
                    text += f" (got {problem['input']!r})"
                problems.append(f"{key}: {text}" if key else text)
            raise UserError("\n".join(problems)) from None

    def given(self) -> dict[str, Any]:
        """The keys that were written, as opposed to defaults."""
        return self.model_dump(exclude_unset=True)
