"""VGGSound: `<id>_<start>.mp4` files, and `vggsound.csv` or else `train.csv` and `test.csv`, without headers."""

import csv
from collections.abc import Iterator
from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.arrays import clip_files
from avlearn.datasets.clip import Clip
from avlearn.datasets.layouts.official import find_lists, lines, on_disk, split_if_whole
from avlearn.datasets.videos import stem
from avlearn.errors import UserError

SPLITS = ("train", "test")


def _rows(path: Path, columns: str) -> Iterator[tuple[str, list[str]]]:
    for place, line in lines(path):
        cells = [cell.strip() for cell in next(csv.reader([line]))]
        if len(cells) != columns.count(",") + 1 or not all(cells):
            raise UserError(f"{place} should be {columns}, not '{line}'.")
        yield place, cells


def list_clips(files: DatasetFiles) -> list[Clip]:
    clips = []
    by_split = {split: found[0] for split in SPLITS if (found := find_lists(files, f"{split}.csv", required=False))}
    if whole := find_lists(files, "vggsound.csv", required=not by_split):
        for place, (video, start, label, split) in _rows(whole[0], "id,start,label,split"):
            if not start.isdecimal() or split not in SPLITS:
                raise UserError(f"{place}: the start should be whole seconds, and the split train or test.")
            clips.append(Clip(f"video/{video}_{int(start):06d}.mp4", label, split, video))
    else:
        for split, path in by_split.items():
            for _, (name, label) in _rows(path, "file,label"):
                clips.append(Clip(f"video/{stem(name)}.mp4", label, split, name.rpartition("_")[0]))
    clips = on_disk(files, clips)
    return split_if_whole(clips, set(clip_files(files))) or clips
