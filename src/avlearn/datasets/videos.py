"""Finding videos, or the arrays that stand for them, under a folder."""

import os
from pathlib import Path

VIDEOS = frozenset("3gp asf avi flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv".split())  # noqa: SIM905
ARRAYS = frozenset(["npy"])


def find_videos(root: Path, extensions: frozenset[str] = VIDEOS) -> list[str]:
    """Sorted relative paths of the videos under `root`. Follows links; ignores hidden files and litter."""
    found = []

    def visit(folder: str, prefix: str, ancestors: frozenset[str]) -> None:
        real = os.path.realpath(folder)
        if real in ancestors:
            return
        with os.scandir(folder) as entries:
            for entry in entries:
                if entry.name.startswith(".") or entry.name in ("__MACOSX", "lost+found", "$RECYCLE.BIN", "@eaDir"):
                    continue
                if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():  # noqa: PTH112 (a loop must not raise)
                    visit(entry.path, f"{prefix}{entry.name}/", ancestors | {real})
                elif entry.name.rpartition(".")[2].lower() in extensions:
                    found.append(prefix + entry.name)

    visit(str(root), "", frozenset())
    return sorted(found)


def stem(path: str) -> str:
    """The file's name without its extension, if it is one that clips have."""
    name = path.rpartition("/")[2]
    bare, _, extension = name.rpartition(".")
    return bare if extension.lower() in VIDEOS or extension.lower() in ARRAYS else name
