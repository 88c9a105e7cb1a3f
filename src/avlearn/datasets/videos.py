"""Finding video files under a folder."""

import os
from pathlib import Path

EXTENSIONS = frozenset(
    [
        "3gp",
        "asf",
        "avi",
        "flv",
        "m2ts",
        "m4v",
        "mkv",
        "mov",
        "mp4",
        "mpeg",
        "mpg",
        "mts",
        "mxf",
        "ogv",
        "ts",
        "webm",
        "wmv",
    ]
)


def find_videos(root: Path) -> list[str]:
    """Sorted relative paths of the videos under `root`. Follows links; ignores hidden files and litter."""
    found = []

    def visit(folder: str, prefix: str, ancestors: frozenset[str]) -> None:
        real = os.path.realpath(folder)
        if real in ancestors:
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name == "__MACOSX":
                    continue
                if entry.is_dir():
                    visit(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
                elif entry.name.rpartition(".")[2].lower() in EXTENSIONS:
                    found.append(prefix + entry.name)

    visit(str(root), "", frozenset())
    return sorted(found)
