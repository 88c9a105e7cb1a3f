"""Errors that are the user's to fix."""

import shutil
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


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
    """The error for a name that is not among `valid`, offering the nearest that is."""
    nearest = get_close_matches(str(name).lower(), list(valid), n=1, cutoff=0)
    return UserError(f"unknown {kind} '{name}'" + (f"; did you mean '{nearest[0]}'?" if nearest else ""))
