"""Errors that are the user's to fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """A problem with the input or the set-up. The message gives the cause and the cure."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> UserError:
    """The error for a name that is not among `valid`, offering the nearest that is."""
    nearest = get_close_matches(str(name).lower(), list(valid), n=1, cutoff=0)
    return UserError(f"unknown {kind} '{name}'" + (f"; did you mean '{nearest[0]}'?" if nearest else ""))
