"""Lists, counts and times as people say them."""

from collections.abc import Iterable


def listed(names: Iterable[str]) -> str:
    """Each name once, as in "a, b and c"."""
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} and {last}" if others else last


def counted(count: int, noun: str) -> str:
    """As in "1 class" and "1,200 clips"."""
    is_plural = count != 1 and not noun.isupper()
    return f"{count:,} {noun}{('es' if noun.endswith(('s', 'ch')) else 's') * is_plural}"


def printable(text: str) -> str:
    """A file's or a class's name must not steer the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def in_words(seconds: float) -> str:
    """A rough time, as in "about 3 days"."""
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    unit, length = next(((unit, length) for unit, length in units if seconds >= 2 * length), ("second", 1))
    return f"about {counted(max(1, round(seconds / length)), unit)}"


def clock(seconds: float, digits: int = 1) -> str:
    """As in 1:02:03.4."""
    minutes, rest = divmod(round(seconds, digits), 60)
    return f"{int(minutes) // 60}:{int(minutes) % 60:02}:{rest:0{digits + 3}.{digits}f}"
