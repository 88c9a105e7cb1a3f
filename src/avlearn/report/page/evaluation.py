"""The page of `avlearn evaluate`, in the report's style."""

from pathlib import Path

from avlearn.files import write_text
from avlearn.media.grid import Source
from avlearn.report.evaluation import Document, sentences, tables
from avlearn.report.page.frames import embedded_strips
from avlearn.report.page.parts import Grid
from avlearn.report.page.templates import small_page


def write_page(file: Path, document: Document, sources: dict[str, Source], threads: int | None) -> None:
    """`sources` has the clips of the document's mistakes."""
    page = small_page(
        "evaluation.html",
        script="tables.js",
        title=f"{Path(document['model']).name} on {Path(document['data']).absolute().name}",
        sentences=sentences(
            document | {key: Path(document[key]).name for key in ("model", "against") if key in document}
        ),
        grids=[Grid.of(table) for table in tables(document)],
        mistakes=document.get("mistakes", []),
        pictures=dict(zip(sources, embedded_strips(list(sources.values()), threads), strict=True)),
    )
    write_text(file, page)
