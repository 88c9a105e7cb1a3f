"""Gather a paper's studies of a dataset on one Markdown page, and in one LaTeX document."""

from avlearn.files import write_text
from avlearn.report.table import latex_document, latex_text
from avlearn.store import paths
from avlearn.studies.catalogue import PAGES


def main(dataset: str, page: str) -> None:
    paper, studies = PAGES[page]
    markdown = [f"# {dataset}: the studies of {paper}\n"]
    latex = []
    for name, entry in studies.items():
        stem = f"{dataset}_{name}"
        if entry.kind == "table":
            markdown.append(paths.tables(stem)[0].read_text(encoding="utf-8"))
            latex.append(f"\\input{{tables/{stem}.tex}}")
        else:
            markdown.append(f"## {entry.title}\n\n![{entry.title}](figures/{stem}.png)\n")
            picture = f"\\includegraphics[scale=0.68]{{figures/{stem}.pdf}}"
            latex.append(
                f"\\begin{{figure}}[htbp]\\centering{picture}\\caption{{{latex_text(entry.title)}}}\\end{{figure}}"
            )
    overview, document = paths.study_pages(dataset, page)
    write_text(overview, "\n".join(markdown))
    write_text(document, latex_document(latex))
