"""A page of a search's hits, with frames of each. It holds its pictures, and runs no script."""

from pathlib import Path

from avlearn.files import write_text
from avlearn.media.grid import Source
from avlearn.phrases import printable
from avlearn.report.page.frames import embedded_strips
from avlearn.report.page.templates import small_page
from avlearn.teaching.found_tables import url_from
from avlearn.teaching.hits import Hit


def write_page(file: Path, title: str, hits: list[Hit], threads: int | None) -> None:
    sources = [Source(hit.video) if hit.is_whole else Source(hit.video, hit.start, hit.end) for hit in hits]
    shown = [
        {
            "name": printable(hit.video),
            "link": f"{url_from(file.parent, hit.video)}#t={hit.start:.2f},{hit.end:.2f}",
            "picture": picture,
            "hit": hit,
        }
        for hit, picture in zip(hits, embedded_strips(sources, threads), strict=True)
    ]
    write_text(file, small_page("hits.html", title=printable(title), hits=shown))
