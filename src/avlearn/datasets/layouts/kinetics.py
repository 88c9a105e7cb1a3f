"""Kinetics as the CVDF distributes it, or sorted into class folders."""

import re
from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.arrays import clip_files
from avlearn.datasets.clip import Clip
from avlearn.datasets.layouts.official import split_if_whole
from avlearn.datasets.sheet import read_rows
from avlearn.datasets.videos import stem
from avlearn.errors import UserError

MISSING = """Kinetics is not in {root}.
Fetch it with `snakemake --cores 1 download_<dataset>`, or put there, from https://github.com/cvdfoundation/kinetics-dataset:
  annotations/train.csv, annotations/val.csv, train/<id>_<start>_<end>.mp4, val/<id>_<start>_<end>.mp4
If your copy is elsewhere, set this dataset's `root` in config.yaml, under `datasets`."""
# The official validation list serves as the test set. The test list has no labels in most copies.
SPLITS = {"train": "train", "val": "test"}
SPLIT_FOLDER = re.compile(r"(?i)(?:^|[_-])(?:(train)(?:ing)?|(val)(?:id|idation|idate)?|(test))(?:$|[_-]|\d)")
TIMES = re.compile(r"_\d{6}_\d{6}$")


def list_clips(files: DatasetFiles) -> list[Clip]:
    folder = files.folder / Path(files.annotations or "annotations").expanduser()
    # Kinetics-600's lists end in .txt.
    candidates = ((name, folder / f"{name}.{suffix}") for suffix in ("txt", "csv") for name in SPLITS)
    lists = {name: path for name, path in candidates if path.is_file()}
    videos = clip_files(files) if files.folder.is_dir() else []
    if files.annotations and not lists:
        raise UserError(f"{folder} holds neither train.csv nor val.csv.")
    clips = split_if_whole(_listed(lists, videos) if lists else _in_class_folders(videos), set(videos))
    if not clips:
        raise UserError(MISSING.format(root=files.folder))
    return clips


def _listed(lists: dict[str, Path], videos: list[str]) -> list[Clip]:
    # Files under replacement/ override the corrupt originals, so they come last.
    by_stem = {stem(path): path for path in sorted(videos, key=lambda path: path.startswith("replacement"))}
    clips = []
    for name, path in lists.items():
        for place, row in read_rows(path, ("label", "youtube_id", "time_start", "time_end")):
            video = row["youtube_id"]
            try:
                timed = f"{video}_{int(row['time_start']):06d}_{int(row['time_end']):06d}"
            except ValueError:
                raise UserError(f"{place}: time_start and time_end must be whole seconds.") from None
            found = by_stem.get(timed) or by_stem.get(video) or f"{name}/{timed}.mp4"
            clips.append(Clip(found, row["label"], SPLITS[name], video))
    return clips


def _in_class_folders(videos: list[str]) -> list[Clip]:
    """`[<split>/]<class>/<video>`, where a split's folder may be named like `train_256` or `videos_val`."""
    clips = []
    for path in videos:
        *above, label, _ = ["", *path.split("/")]
        named = [match for name in above if (match := SPLIT_FOLDER.search(name))]
        split = named[-1][named[-1].lastindex or 0].lower() if named else "train"
        is_class = label and (named or not SPLIT_FOLDER.search(label)) and not path.startswith("replacement")
        if is_class and split in SPLITS:
            clips.append(Clip(path, label, SPLITS[split], TIMES.sub("", stem(path))))
    return clips


def new_in_600(files: DatasetFiles) -> list[Clip]:
    """The clips of those Kinetics-600 classes that Kinetics-400 lacks."""

    def plain(label: str) -> str:
        return re.sub(r"[\W_]", "", label.lower())

    text = Path(__file__).with_name("kinetics600_new.txt").read_text(encoding="utf-8")
    new = set(map(plain, re.sub(r"#.*", "", text).split(";")))
    clips = list_clips(files)
    labels = {label for label in {clip.label for clip in clips} if plain(label) in new}
    return [clip for clip in clips if clip.label in labels]
