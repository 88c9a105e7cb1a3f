"""Filling the templates. The page holds its own style and scripts, and its policy forbids any other request."""

import re
import time
from typing import Any, NamedTuple

from plotly.offline import get_plotlyjs

from avlearn import __version__
from avlearn.report.page.dataset import Data
from avlearn.report.page.parts import Experiment
from avlearn.report.page.provenance import Provenance, dated
from avlearn.report.page.templates import asset, script_hash, templates
from avlearn.store import paths

# The folders of an absolute path. A folder's name may hold spaces, but does not run on past a file's extension.
FOLDERS = re.compile(r"""(?<![^\s'"(=])/(?!\s)(?:(?:(?!\.\w+[\s:;,'"])[^/\n])+(?<!\s)/+)+""")


class Section(NamedTuple):
    data: Data
    experiments: list[tuple[Experiment, Provenance, list[str]]]  # each with its notes
    frames: dict[str, str]  # by clip, a file in the folder of frames


def without_folders(text: str) -> str:
    """Absolute paths tell of the user's machine, so only their files' names are kept."""
    return FOLDERS.sub("…/", text)


def render(sections: list[Section]) -> str:
    labels = {label for section in sections for label in section.data.classes}  # AudioSet's look like paths

    def shown(value: Any) -> Any:
        is_text = isinstance(value, str) and not hasattr(value, "__html__")
        return without_folders(value) if is_text and value not in labels else value

    scripts = [get_plotlyjs(), "\n".join(map(asset, ("charts.js", "tables.js", "page.js")))]
    return (
        templates(shown)
        .get_template("page.html")
        .render(
            sections=sections,
            style=asset("page.css"),
            scripts={script_hash(text): text for text in scripts},
            frames_folder=paths.REPORT_FRAMES.name,
            version=__version__,
            date=dated(time.time()),
        )
    )
