"""UCF101 and HMDB51: class folders of videos, and the official lists of their three splits."""

import re
from collections.abc import Iterable
from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import Clip
from avlearn.datasets.videos import find_videos
from avlearn.errors import UserError


def _lists(files: DatasetFiles, pattern: str) -> list[Path]:
    folder = files.folder / Path(files.annotations or ".").expanduser()
    found = sorted(path for path in folder.rglob(pattern) if not path.name.startswith("."))
    if not found or not files.folder.is_dir():
        raise UserError(
            f"Put the class folders under {files.folder}, and the official lists ({pattern}) under {folder}.\n"
            "If they are elsewhere, set this dataset's `root` and `annotations` in config.yaml, under `datasets`."
        )
    return found


def _lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def _on_disk(files: DatasetFiles, listed: Iterable[Clip]) -> list[Clip]:
    """Match by class folder and stem, since copies are nested in other folders and re-encoded."""

    def key(path: str) -> list[str]:
        return path.rpartition(".")[0].lower().split("/")[-2:]

    paths = {tuple(key(path)): path for path in find_videos(files.folder)}
    return [clip._replace(path=paths.get(tuple(key(clip.path)), clip.path)) for clip in dict.fromkeys(listed)]


def ucf101(files: DatasetFiles) -> list[Clip]:
    clips = []
    for split in ("train", "test"):
        for line in _lines(_lists(files, f"{split}list0{files.fold}.txt")[0]):
            path = line.split()[0]
            clips.append(Clip(path, path.partition("/")[0], split, re.sub(r"_c\d+\.\w+$", "", path)))
    return _on_disk(files, clips)


def hmdb51(files: DatasetFiles) -> list[Clip]:
    clips = []
    for path in _lists(files, f"*_test_split{files.fold}.txt"):
        label = path.name.rpartition("_test_split")[0]
        for name, _, flag in (line.rpartition(" ") for line in _lines(path)):
            if flag not in ("0", "1", "2"):
                raise UserError(f"{path}: each line should be a file's name and 0, 1 or 2, not '{name} {flag}'.")
            if flag != "0":
                clips.append(Clip(f"{label}/{name.strip()}", label, "train" if flag == "1" else "test"))
    return _on_disk(files, clips)
