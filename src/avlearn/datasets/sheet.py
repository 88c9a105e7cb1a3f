"""Reading a delimited table as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from avlearn.datasets.videos import stem
from avlearn.errors import UserError

DELIMITERS = ",;\t|"
HEADER_WITHIN_ROWS = 50
MAX_BYTES = 1 << 30


class Sheet(NamedTuple):
    path: Path
    headers: dict[str, str]  # as written, by lower-case column name
    rows: Iterator[tuple[str, dict[str, str]]]


class _Row(NamedTuple):
    place: str
    cells: list[str]
    written: str


def _column(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().lower())


def _text(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell


def read_text(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"The table {path} does not exist.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than the limit of 1 GiB for a table.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text ({error.reason}). Save it as CSV UTF-8.") from None


def read_rows(path: Path, required: tuple[str, ...]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield (place, cells by lower-case column name) for each row that is not blank."""
    return read_sheet(path, required).rows


def read_sheet(path: Path, required: tuple[str, ...]) -> Sheet:
    """The header is the first row that names every `required` column, which also settles the delimiter."""
    lines = io.StringIO(read_text(path)).readlines()
    for delimiter in DELIMITERS:
        rows = _parse(path, lines, delimiter)
        for row in islice(rows, HEADER_WITHIN_ROWS):
            header = [_column(cell) for cell in row.cells]
            if set(required) <= set(header):
                _check_quotes(row, delimiter, len(header))
                headers = {column: cell for column, cell in zip(header, row.cells, strict=True) if column}
                return Sheet(path, headers, _records(header, rows, delimiter))
    unclosed = [number for number, line in enumerate(lines[:HEADER_WITHIN_ROWS], 1) if line.count('"') % 2]
    hint = f" Is a quote left open on line {unclosed[0]}?" if unclosed else ""
    raise UserError(f"{path} needs a header row with the columns {', '.join(required)}.{hint}")


def _parse(path: Path, lines: list[str], delimiter: str) -> Iterator[_Row]:
    """Parse the rows leniently, as the delimiter may be the wrong one, and a title need not be CSV."""
    reader, done = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for cells in reader:
            written = "".join(lines[done : reader.line_num])
            yield _Row(f"{path}, line {done + 1}", [_text(cell.strip()) for cell in cells], written)
            done = reader.line_num
    except csv.Error as error:
        raise UserError(f"{path}, line {done + 1}: {error}. Is a quote left open?") from None


def _check_quotes(row: _Row, delimiter: str, width: int) -> None:
    if '"' not in row.written:
        return
    unpadded = re.sub(r'" +', '"', row.written)  # spaces after a closing quote lose nothing
    try:
        cells = next(csv.reader([unpadded], delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        raise UserError(
            f"{row.place} has a quote left open, or text after a closing quote. Write a quote inside a cell twice."
        ) from None
    closed = (cell for cell in row.cells if cell.endswith('"') and cell.count('"') == 1)
    if row.written.count('"') % 2 and not all(re.search(r'\b\d+"', cell) for cell in closed):  # 12" is a length
        raise UserError(f"{row.place} has a closing quote without an opening one.")
    has_rows = any("\n" in cell and _holds_rows(cell, delimiter, width) for cell in cells)
    if has_rows and sum(delimiter in line for line in row.written.split("\n")) > 1:
        raise UserError(
            f"{row.place} has a quote left open, which takes in the rows below it. "
            "If those lines are one cell, put them on one line."
        )


def _holds_rows(cell: str, delimiter: str, width: int) -> bool:
    """Whether a quoted cell has swallowed whole rows, as happens between two stray quotes.

    Unlike prose, such rows contain paths, or delimiters with no space after them.
    """
    pieces = [piece.strip() for piece in re.split(rf"[\n{delimiter}]", cell)]
    has_path = any("://" not in piece and stem(piece) != piece for piece in pieces)
    return has_path or len(re.findall(rf"[{delimiter}](?! )", cell)) >= width - 1


def _records(header: list[str], rows: Iterator[_Row], delimiter: str) -> Iterator[tuple[str, dict[str, str]]]:
    for row in rows:
        _check_quotes(row, delimiter, len(header))
        place, cells, _ = row
        if not any(cells) or (_column(cells[0]) == header[0] and [_column(cell) for cell in cells] == header):
            continue
        if any(cells[len(header) :]):
            raise UserError(f"{place} has more cells than the header. Quote cells that hold the separator.")
        record: dict[str, str] = {}
        for column, cell in zip(header, cells + [""] * len(header), strict=False):
            if column and record.setdefault(column, cell) != cell:
                raise UserError(f"{place}: two columns are named '{column}', and they differ.")
        yield place, record
