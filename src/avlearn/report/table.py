"""A table of text, written as Markdown, CSV or LaTeX. Users' names stay text in each."""

import csv
import io
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

import tabulate

from avlearn.files import write_text

ROWS_ON_A_PAGE, NOTE_WIDTH = 36, 100
NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
FIGURE = re.compile(rf"{NUMBER.pattern}( ± .*| \(.* to .*\))?")
LATEX = {
    "±": r"$\pm$",
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # special at the start of a row
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
}


class Bold(str):
    """A cell to stress."""


def csv_line(cells: list[str]) -> str:
    """A spreadsheet takes each cell as text or a number, and never as a formula."""

    def text(cell: str) -> str:
        is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(cell)
        return f"'{cell}" if is_formula else cell

    csv.writer(buffer := io.StringIO(), lineterminator="\n").writerow(map(text, cells))
    return buffer.getvalue()


def latex_text(cell: str) -> str:
    # TeX would join -- and the like into one glyph.
    escaped = re.sub(r"([-`',])(?=\1)", r"\1{}", "".join(LATEX.get(c, c) for c in " ".join(cell.split())))
    return f"\\textbf{{{escaped}}}" if isinstance(cell, Bold) else escaped


def latex_document(body: list[str]) -> str:
    packages = [r"\usepackage[T1]{fontenc}", r"\usepackage{booktabs,graphicx,longtable}"]
    return "\n".join([r"\documentclass{article}", *packages, r"\begin{document}", *body, r"\end{document}", ""])


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)  # for each column, a heading that it shares with its neighbours

    @property
    def full_header(self) -> list[str]:
        return [f"{group}: {name}" if group else name for name, group in zip_longest(self.header, self.groups)]

    @cached_property
    def numeric_columns(self) -> set[int]:
        return {k for k in range(len(self.header)) if all(FIGURE.fullmatch(row[k]) for row in self.rows if row[k])}

    def _grid(self, text: Callable[[str], str], style: str, **options: Any) -> str:
        cells, header = [[text(cell) for cell in row] for row in self.rows], [text(cell) for cell in self.full_header]
        sides = ["right" if column in self.numeric_columns else "left" for column in range(len(header))]
        return str(
            tabulate.tabulate(cells, header, style, disable_numparse=True, colalign=sides if cells else None, **options)
        )

    def terminal(self, text: Callable[[str], str]) -> str:
        """`text` makes a cell safe to print."""
        grid = [self._grid(text, "simple", maxcolwidths=90)] if self.rows else []
        return "\n".join([text(self.title), *grid, *map(text, self.notes)]) + "\n"

    def markdown(self) -> str:
        def text(cell: str) -> str:
            # An underscore inside a word is no emphasis, and is left readable.
            escaped = re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(cell.split()))
            return f"**{escaped}**" if isinstance(cell, Bold) else escaped

        def paragraph(note: str) -> str:
            lines = textwrap.fill(text(note), NOTE_WIDTH, break_long_words=False, break_on_hyphens=False)
            # At the start of a line, these would begin a list or make a heading.
            return re.sub(r"(?m)^(\d+(?=[.)](\s|$))|(?=[-+#=]))", r"\1\\", lines)

        return "\n\n".join([f"## {text(self.title)}", self._grid(text, "pipe"), *map(paragraph, self.notes)]) + "\n"

    def csv(self) -> str:
        return "".join(map(csv_line, [self.full_header, *self.rows]))

    def latex(self) -> str:
        """A `table` that shrinks to the line width, or a `longtable`. Needs booktabs, graphicx and longtable."""

        def line(cells: list[str]) -> str:
            return " & ".join(map(latex_text, cells)) + r" \\"

        columns = "".join("r" if column in self.numeric_columns else "l" for column in range(len(self.header)))
        caption = f"\\caption{{{latex_text(' '.join([f'{self.title}.', *self.notes]))}}}"
        head, body = (
            [r"\toprule", *self._latex_groups(), line(self.header), r"\midrule"],
            [*map(line, self.rows), r"\bottomrule"],
        )
        if len(self.rows) > ROWS_ON_A_PAGE:
            start = [r"{\scriptsize\setlength{\tabcolsep}{2pt}", f"\\begin{{longtable}}{{{columns}}}", caption + r" \\"]
            lines = [*start, *head, r"\endfirsthead", *head, r"\endhead", *body, r"\end{longtable}}"]
        else:
            fit = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
            tabular = [f"\\begin{{tabular}}{{{columns}}}", *head, *body, r"\end{tabular}}"]
            lines = [r"\begin{table}[htbp]", r"\centering", caption, r"\smallskip", fit, *tabular, r"\end{table}"]
        return "\n".join(lines) + "\n"

    def _latex_groups(self) -> list[str]:
        cells, rules, first = [], [], 1
        for group, columns in groupby(self.groups):
            count = len(list(columns))
            cells.append(f"\\multicolumn{{{count}}}{{c}}{{{latex_text(group)}}}")
            rules += [f"\\cmidrule(lr){{{first}-{first + count - 1}}}"] if group else []
            first += count
        return [" & ".join(cells) + r" \\", " ".join(rules)] if cells else []

    def save(self, files: list[Path]) -> None:
        writers = {".md": self.markdown, ".csv": self.csv, ".tex": self.latex}
        for file in files:
            write_text(file, writers[file.suffix]())
