"""AVE: `<id>.mp4` files, and lists of `label&id&quality&start&end`."""

from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import SPLITS, Clip
from avlearn.datasets.layouts.official import find_lists, lines, on_disk
from avlearn.errors import UserError


def _clips(path: Path, split: str) -> list[Clip]:
    """Each row's whole video, as in the HAD paper. The times are those of the event within it."""
    clips = []
    for place, line in lines(path):
        cells = [cell.strip() for cell in line.rsplit("&", 4)]
        if len(cells) < 5 or not all(cells[:2]):
            raise UserError(f"{place} should be label&id&quality&start&end, not '{line}'.")
        if cells[1].lower() != "videoid":
            clips.append(Clip(f"AVE/{cells[1]}.mp4", cells[0], split, cells[1]))
    return clips


def list_clips(files: DatasetFiles) -> list[Clip]:
    if not find_lists(files, "trainSet.txt", required=False):
        return on_disk(files, _clips(find_lists(files, "Annotations.txt")[0], ""))
    return on_disk(files, (clip for split in SPLITS for clip in _clips(find_lists(files, f"{split}Set.txt")[0], split)))
