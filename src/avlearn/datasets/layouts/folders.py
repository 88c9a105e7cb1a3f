"""`<class>/<video>`, or `<split>/<class>/<video>`, at any depth below the class."""

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.arrays import clip_files
from avlearn.datasets.clip import SPLIT_NAMES, Clip
from avlearn.errors import UserError


def list_clips(files: DatasetFiles) -> list[Clip]:
    if not files.folder.is_dir():
        raise UserError(f"The folder {files.folder} does not exist. It should hold a folder of videos per class.")
    paths = [path.split("/") for path in clip_files(files)]
    # A class may be called "train", so a split folder is one that holds class folders.
    presplit = {parts[0] for parts in paths if parts[0].lower() in SPLIT_NAMES and len(parts) > 2}
    if {SPLIT_NAMES[name.lower()] for name in presplit} <= {"train"} and len({p[0] for p in paths}) > 1:
        presplit = set()

    clips = []
    for parts in paths:
        path = "/".join(parts)
        if presplit and parts[0] not in presplit:
            raise UserError(f"{files.folder / path} lies outside the split folders {', '.join(sorted(presplit))}.")
        split = SPLIT_NAMES[parts.pop(0).lower()] if presplit else ""
        if len(parts) < 2:
            raise UserError(f"{files.folder / path} has no label. Move it into the folder of its class.")
        clips.append(Clip(path, parts[0], split))
    return clips
