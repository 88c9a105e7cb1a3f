"""Write the tables that set all datasets side by side, a LaTeX document of them, and the list of runs."""

from pathlib import Path

from avlearn.files import read_json, write_text
from avlearn.report.comparison import deviations_table, intervals_table
from avlearn.report.run_list import run_list
from avlearn.report.table import latex_document
from avlearn.store import paths


def main(results: list[Path]) -> None:
    documents = [read_json(file) for file in results]
    tables = {"comparison": deviations_table(documents), "comparison_intervals": intervals_table(documents)}
    for name, table in tables.items():
        table.save(paths.tables(name))
    run_list(documents).save([paths.RUN_LIST])
    write_text(paths.COMPARISON, latex_document([table.latex() for table in tables.values()]))
