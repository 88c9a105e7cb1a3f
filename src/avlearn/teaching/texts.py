"""Checking the names and descriptions that a user writes."""

import unicodedata
from collections.abc import Iterable, Mapping

from avlearn.errors import UserError
from avlearn.phrases import printable

Names = str | Iterable[str] | Mapping[str, str | Iterable[str]]
MOST_NAMES, MOST_CHARACTERS = 10_000, 1000


def composed(text: str) -> str:
    """With its accents composed, as those of labels are."""
    return unicodedata.normalize("NFC", text)


def checked_text(text: object, what: str) -> str:
    if not isinstance(text, str):
        raise UserError(f"A {what} is text, and {text!r} is not.")
    if len(text) > MOST_CHARACTERS:
        raise UserError(
            f"The {what} '{printable(text[:40])}…' is too long. The limit is {MOST_CHARACTERS:,} characters."
        )
    if not any(map(str.isalnum, text)) or any(unicodedata.category(each) in ("Cc", "Cs") for each in text.strip()):
        raise UserError(f"The {what} '{printable(text)}' needs a letter or a digit, and must be one line of text.")
    return composed(text.strip())


def parse_names(names: Names | None) -> dict[str, list[str]]:
    """Each class with its descriptions, of which it may have none."""
    if not isinstance(names, Mapping):
        names = dict.fromkeys([names] if isinstance(names, str) else () if names is None else names, ())
    if len(names) > MOST_NAMES:
        raise UserError(f"A lesson takes up to {MOST_NAMES:,} names, and this one has {len(names):,}.")
    parsed: dict[str, list[str]] = {}
    for name, texts in names.items():
        own = [checked_text(text, "description") for text in ([texts] if isinstance(texts, str) else texts or ())]
        parsed.setdefault(checked_text(name, "name"), []).extend(own)
    return parsed
