"""A table of text, written as Markdown, CSV or LaTeX. Users' names stay text in each."""

import csv
import io
import re
from dataclasses import dataclass, field
from pathlib import Path

from tabulate import tabulate

from avlearn.files import write_text

ROWS_ON_A_PAGE = 36
NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
LATEX = {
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


def latex_text(cell: str) -> str:
    # TeX would join -- and the like into one glyph.
    escaped = re.sub(r"([-`',])(?=\1)", r"\1{}", "".join(LATEX.get(c, c) for c in " ".join(cell.split())))
    return f"\\textbf{{{escaped}}}" if isinstance(cell, Bold) else escaped


@dataclass
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)

    def _is_numeric(self, column: int) -> bool:
        return all(NUMBER.fullmatch(row[column]) for row in self.rows if row[column])

    def markdown(self) -> str:
        def text(cell: str) -> str:
            # An underscore inside a word is no emphasis, and is left readable.
            escaped = re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(cell.split()))
            return f"**{escaped}**" if isinstance(cell, Bold) else escaped

        grid = tabulate(
            [[text(cell) for cell in row] for row in self.rows],
            [text(cell) for cell in self.header],
            "pipe",
            disable_numparse=True,
            colalign=["right" if self._is_numeric(column) else "left" for column in range(len(self.header))],
        )
        return "\n\n".join([f"## {text(self.title)}", grid, *map(text, self.notes)]) + "\n"

    def csv(self) -> str:
        def text(cell: str) -> str:
            is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not NUMBER.fullmatch(cell)
            return f"'{cell}" if is_formula else cell

        buffer = io.StringIO()
        csv.writer(buffer, lineterminator="\n").writerows(map(text, row) for row in [self.header, *self.rows])
        return buffer.getvalue()

    def latex(self) -> str:
        """A `table` that shrinks to the line width, or a `longtable`. Needs booktabs, graphicx and longtable."""

        def line(cells: list[str]) -> str:
            return " & ".join(map(latex_text, cells)) + r" \\"

        columns = "".join("r" if self._is_numeric(column) else "l" for column in range(len(self.header)))
        caption = f"\\caption{{{latex_text(' '.join([f'{self.title}.', *self.notes]))}}}"
        head, body = [r"\toprule", line(self.header), r"\midrule"], [*map(line, self.rows), r"\bottomrule"]
        if len(self.rows) > ROWS_ON_A_PAGE:
            start = [r"{\scriptsize\setlength{\tabcolsep}{2pt}", f"\\begin{{longtable}}{{{columns}}}", caption + r" \\"]
            lines = [*start, *head, r"\endfirsthead", *head, r"\endhead", *body, r"\end{longtable}}"]
        else:
            fit = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
            tabular = [f"\\begin{{tabular}}{{{columns}}}", *head, *body, r"\end{tabular}}"]
            lines = [r"\begin{table}[htbp]", r"\centering", caption, r"\smallskip", fit, *tabular, r"\end{table}"]
        return "\n".join(lines) + "\n"

    def save(self, files: list[Path]) -> None:
        writers = {".md": self.markdown, ".csv": self.csv, ".tex": self.latex}
        for file in files:
            write_text(file, writers[file.suffix]())
