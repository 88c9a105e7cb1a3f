"""Names stay text in every format, as other programs read them."""

import csv
import io
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from avlearn.report.table import Bold, Table

NAMES = ["a & b", "_a_b_", "50%", "a|b", "a, b", "=1+1", "@x", "-a--b", "[x](y)", "*{#$~^\\}", "<b>é</b>", "`x`", "007"]
TABLE = Table("Title & 100% _x_", ["=Class", "Score"], [[name, Bold("-1.5")] for name in NAMES], ["A note: 5% | $x$."])


def test_markdown():
    tokens = MarkdownIt("commonmark").enable("table").parse(TABLE.markdown())
    inlines = [[child for child in token.children if child.content] for token in tokens if token.type == "inline"]
    assert {child.type for children in inlines for child in children} == {"text"}
    cells = [cell for row in [TABLE.header, *TABLE.rows] for cell in row]
    assert ["".join(child.content for child in children) for children in inlines] == [TABLE.title, *cells, *TABLE.notes]


@pytest.mark.parametrize("start", ["- a", "+ a", "# a", "1. a", "1) a", "===", "> a", "12.5 a"])
def test_a_long_note_is_wrapped_and_stays_one_paragraph(start):
    note = f"{'x' * 99} {start} {'word ' * 30}end"
    text = Table("Title", ["Class"], [["a"]], [note]).markdown().split("\n\n", 2)[2]
    assert max(map(len, text.splitlines())) <= 101
    opening, inline, _ = MarkdownIt("commonmark").parse(text)
    assert opening.type == "paragraph_open"
    assert "".join(" " if child.type == "softbreak" else child.content for child in inline.children) == note


def test_csv():
    header, *rows = csv.reader(io.StringIO(TABLE.csv()))
    assert header == ["'=Class", "Score"]
    assert rows == [[f"'{name}" if name[0] in "=@-" else name, "-1.5"] for name in NAMES]


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs pdflatex and pdftotext")
@pytest.mark.parametrize("repeats", [1, 8])
def test_latex_compiles_to_the_same_text(tmp_path, repeats):
    table = Table(TABLE.title, TABLE.header, TABLE.rows * repeats, TABLE.notes)
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx,longtable}"
    (tmp_path / "t.tex").write_text(f"{preamble}\\begin{{document}}\n{table.latex()}\\end{{document}}")
    assert (
        subprocess.run(["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, input="", capture_output=True).returncode
        == 0
    )
    text = subprocess.run(["pdftotext", "-layout", "t.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert [name for name in NAMES if text.replace(" ", "").count(name.replace(" ", "")) < repeats] == []
