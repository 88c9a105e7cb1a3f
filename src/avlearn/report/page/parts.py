"""What the page is made of. The templates in assets/ lay these out."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from avlearn.report.table import NUMBER, Table


class Column(NamedTuple):
    title: str
    hint: str = ""  # its unit, and which way is better
    meaning: str = ""

    @property
    def on_a_card(self) -> str:
        """The title with its unit, where there is no room for the whole hint."""
        unit = self.hint.rpartition(",")[0]
        return f"{self.title}, {unit}" if unit else self.title


class Cell(NamedTuple):
    text: str
    detail: str = ""  # in small print below it
    mark: str = ""  # such as "winner"


@dataclass
class Grid:
    title: str
    columns: list[Column]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, table: Table, meanings: dict[str, str] | None = None) -> "Grid":
        columns = [Column(title, meaning=(meanings or {}).get(title, "")) for title in table.header]
        return cls(table.title, columns, [list(map(Cell, row)) for row in table.rows], table.notes)

    @property
    def numeric(self) -> list[bool]:
        """For each column. The first holds names, even if those are digits."""
        texts = ([row[k].text for row in self.rows] for k in range(1, len(self.columns)))
        return [False, *(all(NUMBER.fullmatch(text) for text in column if text) for column in texts)]


class Verdict(NamedTuple):
    headline: str
    reasons: list[tuple[str, str]]  # a subject, and what the data says of it
    is_sure: bool


class Mistake(NamedTuple):
    clip: str
    label: str
    verdict: str


@dataclass
class Experiment:
    """One results document."""

    title: str
    task: str  # what was asked of the methods
    verdict: Verdict
    scores: Grid
    differences: Grid
    leader: str  # the method that is shown first
    mistakes: dict[str, list[Mistake]]  # by method
    mistakes_note: str
    charts: dict[str, Any]  # for the page's script
    curves: Grid | None = None  # the chart's figures, for those who cannot point at it
