"""Kinetics as the CVDF distributes it."""

from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import Clip
from avlearn.datasets.sheet import read_rows
from avlearn.datasets.videos import find_videos
from avlearn.errors import UserError

MISSING = """Kinetics is not in {root}.
Download it from https://github.com/cvdfoundation/kinetics-dataset and put there:
  annotations/train.csv, annotations/val.csv
  train/<id>_<start>_<end>.mp4, val/<id>_<start>_<end>.mp4
If your copy is elsewhere, set this dataset's `root` in config.yaml, under `datasets`."""


def list_clips(files: DatasetFiles) -> list[Clip]:
    """The clips of the train and val lists. The test list is not read, as most copies have no labels in it."""
    root = files.folder
    lists = {
        name: path
        for name in ("train", "val")
        if (path := root / Path(files.annotations or "annotations").expanduser() / f"{name}.csv").is_file()
    }
    videos = find_videos(root) if lists else []
    # Files under replacement/ override the corrupt originals, so they come last.
    videos.sort(key=lambda path: path.startswith("replacement/"))
    by_stem = {path.rpartition("/")[2].rpartition(".")[0]: path for path in videos}

    clips, present = [], set()
    for name, path in lists.items():
        for place, row in read_rows(path, ("label", "youtube_id", "time_start", "time_end")):
            try:
                stem = f"{row['youtube_id']}_{int(row['time_start']):06d}_{int(row['time_end']):06d}"
            except ValueError:
                raise UserError(f"{place}: time_start and time_end must be whole seconds.") from None
            if stem in by_stem:
                present.add(name)
            clips.append(Clip(by_stem.get(stem, f"{name}/{stem}.mp4"), row["label"], name, row["youtube_id"]))
    if not present:
        raise UserError(MISSING.format(root=root))
    # The official validation list serves as the test set; one list alone has to be split.
    splits = {"train": "train", "val": "test"} if len(present) == 2 else dict.fromkeys(present, "")
    return [clip._replace(split=splits[clip.split]) for clip in clips if clip.split in present]
