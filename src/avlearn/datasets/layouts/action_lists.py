"""UCF101 and HMDB51: class folders of videos, and the official lists of their three splits."""

import re

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import Clip
from avlearn.datasets.layouts.official import find_lists, lines, on_disk
from avlearn.errors import UserError


def ucf101(files: DatasetFiles) -> list[Clip]:
    clips = []
    for split in ("train", "test"):
        for _, line in lines(find_lists(files, f"{split}list0{files.fold}.txt")[0]):
            path = line.split()[0]
            clips.append(Clip(path, path.partition("/")[0], split, re.sub(r"_c\d+\.\w+$", "", path)))
    return on_disk(files, clips, fold_case=True)


def hmdb51(files: DatasetFiles) -> list[Clip]:
    clips = []
    for path in find_lists(files, f"*_test_split{files.fold}.txt"):
        label = path.name.rpartition("_test_split")[0]
        for place, line in lines(path):
            name, _, flag = line.rpartition(" ")
            if flag not in ("0", "1", "2"):
                raise UserError(f"{place} should be a file's name and 0, 1 or 2, not '{line}'.")
            if flag != "0":
                # A name is its source video's, then the class and five tags for the view, then a number.
                source = re.sub(rf"_{re.escape(label)}(_[^_]+){{6}}$", "", file := f"{label}/{name.strip()}")
                clips.append(Clip(file, label, "train" if flag == "1" else "test", source))
    return on_disk(files, clips, fold_case=True)
