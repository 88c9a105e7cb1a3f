"""Lists and times as people say them."""

from collections.abc import Iterable


def listed(names: Iterable[str]) -> str:
    """Each name once, as in "a, b and c"."""
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} and {last}" if others else last


def in_words(seconds: float) -> str:
    """A rough time, as in "about 3 days"."""
    units = (("days", 86_400), ("hours", 3600), ("minutes", 60))
    unit, length = next(((unit, length) for unit, length in units if seconds >= 2 * length), ("seconds", 1))
    return f"about {seconds / length:.0f} {unit}"
