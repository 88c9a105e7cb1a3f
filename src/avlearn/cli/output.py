"""Printing, and exit statuses."""

from collections.abc import Iterable

SOME_FAILED, FAILED = 1, 2


def printable(text: str) -> str:
    """A file's or a class's name must not steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def show(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line), flush=True)
