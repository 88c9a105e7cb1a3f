"""Errors that are the user's to fix."""

import shutil
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

CLOSE, FEW = 0.7, 25


class UserError(ValueError):
    """A problem with the input or the set-up. The message gives the cause and the cure."""


class DamagedStore(UserError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path} is damaged ({cause}).")
        self.path = path

    def set_aside(self) -> Path:
        """Rename the store, so that the workflow finds it missing."""
        aside = self.path.with_suffix(".damaged")
        if self.path.exists():
            shutil.rmtree(aside, ignore_errors=True)
            self.path.rename(aside)
        return aside


def unknown(kind: str, name: object, valid: Iterable[str]) -> UserError:
    """The error for a name that is not among `valid`. It offers one that is close, or else all if they are few."""
    by_spelling = {each.casefold(): each for each in valid}
    if nearest := get_close_matches(str(name).casefold(), by_spelling, n=1, cutoff=CLOSE):
        return UserError(f"unknown {kind} '{name}'; did you mean '{by_spelling[nearest[0]]}'?")
    choices = f"; choose from {', '.join(by_spelling.values())}" if 0 < len(by_spelling) <= FEW else ""
    return UserError(f"unknown {kind} '{name}'{choices}")
