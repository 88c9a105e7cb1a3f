"""Kinetics as the CVDF distributes it, or sorted into class folders."""

import re
from collections.abc import Iterator
from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.arrays import clip_files
from avlearn.datasets.clip import Clip
from avlearn.datasets.layouts.official import split_if_whole
from avlearn.datasets.sheet import read_rows, read_text
from avlearn.datasets.videos import stem
from avlearn.errors import UserError

MISSING = """Kinetics is not in {root}.
Fetch it with `snakemake --cores 1 download_<dataset>`, or put there, from https://github.com/cvdfoundation/kinetics-dataset:
  annotations/train.csv and annotations/val.csv (for Kinetics-600, train.txt and val.txt),
  train/<id>_<start>_<end>.mp4, val/<id>_<start>_<end>.mp4
If your copy is elsewhere, set this dataset's `root` in config.yaml, under `datasets`."""
HALF_LISTED = """{path} does not name {unlisted:,} of the {videos:,} {split} videos.
Kinetics-600's .csv lists name only about half of the clips in the CVDF's archives. Put the complete list beside it:
  https://s3.amazonaws.com/kinetics/600/annotations/{split}.txt
`snakemake --cores 1 download_extra_avk` fetches it too. For a subset of your own, use the `table` layout."""
# Complete lists also miss a few videos: under 1% in Kinetics-400.
MAX_UNLISTED = 0.1
# A folder listing is read before any table, and otherwise the first of these that exists.
LIST_NAMES = {"train": ("train.csv", "train.txt"), "val": ("val.csv", "validate.csv", "val.txt")}
# The official validation list serves as the test set. The test list has no labels in most copies.
SPLITS = {"train": "train", "val": "test"}
SPLIT_FOLDER = re.compile(r"(?i)(?:^|[_-])(?:(train)(?:ing)?|(val)(?:id|idation|idate)?|(test))(?:$|[_-]|\d)")
TIMES = re.compile(r"_\d{6}_\d{6}$")


def list_clips(files: DatasetFiles) -> list[Clip]:
    folder = files.folder / Path(files.annotations or "annotations").expanduser()
    lists = {
        split: max(found, key=_is_folder_listing)
        for split, names in LIST_NAMES.items()
        if (found := [folder / name for name in names if (folder / name).is_file()])
    }
    videos = clip_files(files) if files.folder.is_dir() else []
    if files.annotations and not lists:
        raise UserError(f"{folder} holds no Kinetics list, such as train.csv or val.csv.")
    clips = split_if_whole(_listed(lists, videos) if lists else _in_class_folders(videos), set(videos))
    if not clips:
        raise UserError(MISSING.format(root=files.folder))
    return clips


def _listed(lists: dict[str, Path], videos: list[str]) -> list[Clip]:
    # Files under replacement/ override the corrupt originals, so they come last.
    by_stem = {stem(path): path for path in sorted(videos, key=lambda path: path.startswith("replacement"))}
    clips = []
    for split, path in lists.items():
        for label, timed in _folder_listing(path) if _is_folder_listing(path) else _table(path):
            video = TIMES.sub("", timed)
            found = by_stem.get(timed) or by_stem.get(video) or f"{split}/{timed}.mp4"
            clips.append(Clip(found, label, SPLITS[split], video))
    for split, path in lists.items():
        if path.suffix == ".csv":
            _refuse_half_of_600(path, split, clips, videos)
    return clips


def _table(path: Path) -> Iterator[tuple[str, str]]:
    """Each clip's label and stem."""
    for place, row in read_rows(path, ("label", "youtube_id", "time_start", "time_end")):
        try:
            yield row["label"], f"{row['youtube_id']}_{int(row['time_start']):06d}_{int(row['time_end']):06d}"
        except ValueError:
            raise UserError(f"{place}: time_start and time_end must be whole seconds.") from None


def _is_folder_listing(path: Path) -> bool:
    """Kinetics-600's complete lists are the output of `ls -R`."""
    with path.open("rb") as file:
        return file.readline().rstrip().endswith(b":")


def _folder_listing(path: Path) -> Iterator[tuple[str, str]]:
    """Each clip's label and stem."""
    label = ""
    for line in map(str.strip, read_text(path).splitlines()):
        if line.endswith(":"):
            above, _, name = line[:-1].rpartition("/")
            label = name if above else ""  # the first block only names the class folders
        elif label and line.endswith(".mp4"):
            yield label, stem(line)


def _refuse_half_of_600(path: Path, split: str, clips: list[Clip], videos: list[str]) -> None:
    if not among_new_in_600({clip.label for clip in clips}):
        return
    named = {stem(clip.path) for clip in clips}
    own = [video for video in videos if (_split_named(video.split("/")[:-1]) or "train") == split]
    if (unlisted := sum(stem(video) not in named for video in own)) > MAX_UNLISTED * len(own):
        raise UserError(HALF_LISTED.format(path=path, unlisted=unlisted, videos=len(own), split=split))


def _split_named(folders: list[str]) -> str | None:
    """A path's split, by the innermost folder that is named after one, like `train_256` or `videos_val`."""
    named = [match for name in folders if (match := SPLIT_FOLDER.search(name))]
    return named[-1][named[-1].lastindex or 0].lower() if named else None


def _in_class_folders(videos: list[str]) -> list[Clip]:
    """`[<split>/]<class>/<video>`."""
    clips = []
    for path in videos:
        *above, label, _ = ["", *path.split("/")]
        named = _split_named(above)
        is_class = label and (named or not SPLIT_FOLDER.search(label)) and not path.startswith("replacement")
        if is_class and (split := named or "train") in SPLITS:
            clips.append(Clip(path, label, SPLITS[split], TIMES.sub("", stem(path))))
    return clips


def among_new_in_600(labels: set[str]) -> set[str]:
    """Those that name a Kinetics-600 class that Kinetics-400 lacks, however they are spelt."""

    def plain(label: str) -> str:
        return re.sub(r"[\W_]", "", label.lower())

    text = Path(__file__).with_name("kinetics600_new.txt").read_text(encoding="utf-8")
    new = set(map(plain, re.sub(r"#.*", "", text).split(";")))
    return {label for label in labels if plain(label) in new}


def new_in_600(files: DatasetFiles) -> list[Clip]:
    clips = list_clips(files)
    labels = among_new_in_600({clip.label for clip in clips})
    return [clip for clip in clips if clip.label in labels]
