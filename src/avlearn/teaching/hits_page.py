"""A page of a search's hits, with frames of each. It holds its pictures, and runs no script."""

import base64
from pathlib import Path

from avlearn.files import write_text
from avlearn.media.grid import Geometry, Source
from avlearn.phrases import printable
from avlearn.report.page.frames import strips
from avlearn.report.page.templates import asset, templates
from avlearn.teaching.hits import Hit
from avlearn.threads import usable_cores

THUMBNAIL = Geometry(160, (160, 160))


def write_page(file: Path, title: str, hits: list[Hit], threads: int | None) -> None:
    sources = [Source(hit.video) if hit.is_whole else Source(hit.video, hit.start, hit.end) for hit in hits]
    shown = [
        {
            "name": printable(hit.video),
            "link": f"{Path(hit.video).absolute().as_uri()}#t={hit.start:.2f},{hit.end:.2f}",
            "picture": jpeg and base64.b64encode(jpeg).decode(),
            "hit": hit,
        }
        for hit, jpeg in zip(hits, strips(sources, THUMBNAIL, threads or usable_cores()), strict=True)
    ]
    page = templates().get_template("hits.html")
    write_text(file, page.render(title=printable(title), hits=shown, style=asset("page.css")))
