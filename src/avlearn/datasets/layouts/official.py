"""What the layouts of published datasets share: finding their lists, and their videos in any copy."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.arrays import clip_files
from avlearn.datasets.clip import Clip
from avlearn.datasets.sheet import read_text
from avlearn.datasets.videos import stem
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


def on_disk(files: DatasetFiles, listed: Iterable[Clip], fold_case: bool = False) -> list[Clip]:
    """Find each listed clip's file by its name without the suffix, since copies are moved about and re-encoded.

    Files of the same name are told apart by their parent folder.
    """

    def key(path: str) -> tuple[str, str]:
        return path.rpartition("/")[0].rpartition("/")[2].lower(), stem(path).lower() if fold_case else stem(path)

    clips = list(listed)
    by_place = {key(path): path for path in clip_files(files)}
    namesakes = Counter(name for _, name in {key(clip.path) for clip in clips})
    by_stem = {name: path for (_, name), path in by_place.items() if namesakes[name] == 1}
    places = (key(clip.path) for clip in clips)
    return [
        clip._replace(path=by_place.get(at) or by_stem.get(at[1], clip.path))
        for clip, at in zip(clips, places, strict=True)
    ]


def split_if_whole(clips: list[Clip], found: set[str]) -> list[Clip]:
    """Keep the official split if several of its parts have videos. If only one has, leave its clips to be split."""
    present = {clip.split for clip in clips if clip.path in found}
    return clips if len(present) > 1 else [clip._replace(split="") for clip in clips if clip.split in present]
