"""Reading a delimited table as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from avlearn.errors import UserError

DELIMITERS = ",;\t|"
HEADER_WITHIN_ROWS = 50
MAX_BYTES = 1 << 30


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
    """Yield (place, cells by lower-case column name) for each row that is not blank.

    The header is the first row that names every `required` column, which also settles the delimiter.
    """
    text = read_text(path)
    for delimiter in DELIMITERS:
        rows = _parse(path, text, delimiter)
        for _, cells in islice(rows, HEADER_WITHIN_ROWS):
            header = [_column(cell) for cell in cells]
            if set(required) <= set(header):
                return _records(header, rows)
    raise UserError(f"{path} needs a header row with the columns {', '.join(required)}.")


def _parse(path: Path, text: str, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield f"{path}, line {reader.line_num}", [_text(cell.strip()) for cell in cells]
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num}: {error}. Is a quote left open?") from None


def _records(header: list[str], rows: Iterator[tuple[str, list[str]]]) -> Iterator[tuple[str, dict[str, str]]]:
    for place, cells in rows:
        if not any(cells) or (_column(cells[0]) == header[0] and [_column(cell) for cell in cells] == header):
            continue
        if any(cells[len(header) :]):
            raise UserError(f"{place} has more cells than the header. Quote cells that hold the separator.")
        record: dict[str, str] = {}
        for column, cell in zip(header, cells + [""] * len(header), strict=False):
            if column and record.setdefault(column, cell) != cell:
                raise UserError(f"{place}: two columns are named '{column}', and they differ.")
        yield place, record
