"""What the layouts of published datasets share: finding their lists, and their videos in any copy."""

from collections.abc import Iterable
from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import Clip
from avlearn.datasets.sheet import read_text
from avlearn.datasets.videos import find_videos
from avlearn.errors import UserError


def annotations_folder(files: DatasetFiles) -> Path:
    return files.folder / Path(files.annotations or ".").expanduser()


def find_lists(files: DatasetFiles, pattern: str, required: bool = True) -> list[Path]:
    """The lists that match `pattern` under the root or under `annotations`, the shallowest first."""
    folder = annotations_folder(files)
    found = (
        [path for depth in range(4) for path in sorted(folder.glob("*/" * depth + pattern))] if folder.is_dir() else []
    )
    found = [path for path in found if not path.name.startswith(".")]
    if (required and not found) or not files.folder.is_dir():
        raise UserError(
            f"Put the videos under {files.folder}, and the official lists ({pattern}) under {folder}.\n"
            "If they are elsewhere, set this dataset's `root` and `annotations` in config.yaml, under `datasets`."
        )
    return found


def lines(path: Path) -> list[tuple[str, str]]:
    """(place, text) of each line that is not blank."""
    numbered = enumerate(read_text(path).splitlines(), 1)
    return [(f"{path}, line {number}", line.strip()) for number, line in numbered if line.strip()]


def on_disk(files: DatasetFiles, listed: Iterable[Clip], folders: int = 0) -> list[Clip]:
    """Match by stem and `folders` parent folders, since copies are nested in other folders and re-encoded."""

    def key(path: str) -> tuple[str, ...]:
        *parents, stem = path.rpartition(".")[0].split("/")
        return *(name.lower() for name in parents[len(parents) - folders :]), stem.lower() if folders else stem

    paths = {key(path): path for path in find_videos(files.folder)}
    return [clip._replace(path=paths.get(key(clip.path), clip.path)) for clip in dict.fromkeys(listed)]
