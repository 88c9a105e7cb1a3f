"""A row of the clip table."""

from typing import NamedTuple

SPLITS = ("train", "val", "test")


def printable(name: str) -> str:
    """A file's name, with any bytes that are not UTF-8 written as escapes."""
    return name if name.isascii() else name.encode(errors="surrogateescape").decode(errors="backslashreplace")


class Clip(NamedTuple):
    path: str  # under the dataset's root, with forward slashes
    label: str
    split: str = ""  # empty until one is made
    group: str = ""  # clips of one group stay on one side of a split
    start: float = 0.0
    end: float | None = None
    content: str = ""  # digest of the file, once indexed
    footage: str = ""  # once indexed, the same for the clips that were found to share footage
    revision: int = 0  # above 0 for a kind of video that an earlier release misread, so that it is extracted again

    @property
    def span(self) -> str:
        """The time span as a media fragment; empty for a whole file."""
        if not self.start and self.end is None:
            return ""
        return f"#t={self.start:.10g}" + ("" if self.end is None else f",{self.end:.10g}")

    @property
    def id(self) -> str:
        """What features are stored under: the same in every dataset and wherever the file lies."""
        return self.content + self.span + (f"#r={self.revision}" if self.revision else "")

    @property
    def name(self) -> str:
        return printable(self.path) + self.span
