"""Datasets given as features, in folders of `.npy` files or in archives: matching clips to files, and reading one."""

from collections import Counter, defaultdict
from pathlib import Path
from tokenize import TokenError

import numpy as np

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.archives import MAX_VALUES, find_member, list_members, member_path, split_at_archive
from avlearn.datasets.clip import Clip
from avlearn.datasets.videos import ARRAYS, COMMON_VIDEOS, VIDEOS, Found, scan, stem
from avlearn.errors import UserError
from avlearn.media.grid import SNIPPETS, Unreadable

SAMPLED_FILES = 25


def clip_files(files: DatasetFiles) -> list[str]:
    """The files that a published list can refer to: one for each video, or those of the first `npy` folder."""
    if files.npy:
        return find_arrays(files, files.array_folders[0][1]).clips
    found = scan(files.folder)
    found.prefer_videos(lambda path: "", VIDEOS - COMMON_VIDEOS)
    return found.clips


def array_folder(files: DatasetFiles, folder: str) -> Path:
    return files.folder / Path(folder).expanduser()


def find_arrays(files: DatasetFiles, folder: str) -> Found:
    if archive := split_at_archive(str(path := array_folder(files, folder))):
        return Found(list_members(*archive))
    if path.is_file():
        raise UserError(f"{path} is not a folder of .npy files, and its name does not end in .npz, .h5 or .hdf5.")
    if not path.is_dir():
        raise UserError(f"{path} does not exist. It should hold a .npy file for each clip, or be a .npz or HDF5 file.")
    return scan(path, ARRAYS)


def match_arrays(files: DatasetFiles, clips: list[Clip]) -> dict[str, list[str]]:
    """For each clip's path, its file in every folder: the one of its name, or of its name and parent folders."""
    if spanned := next((clip for clip in clips if clip.span), None):
        raise UserError(f"{spanned.name} has a start or an end, which cannot be cut out of a .npy file.")
    matched: dict[str, list[str]] = {clip.path: [] for clip in clips}
    namesakes = Counter(map(stem, matched))
    for _, folder in files.array_folders:
        by_stem, prefix = defaultdict(list), Path(folder).expanduser()
        place = member_path if split_at_archive(str(array_folder(files, folder))) else "{}/{}".format
        for path in find_arrays(files, folder).clips:
            by_stem[stem(path)].append(path)
        by_place = {(path.rpartition("/")[0], name): path for name, paths in by_stem.items() for path in paths}
        for path, found in matched.items():
            name = stem(path)
            only = by_stem[name][0] if len(by_stem[name]) == namesakes[name] == 1 else f"{path}.npy"
            found.append(place(str(prefix), by_place.get((path.rpartition("/")[0], name), only)))
    return matched


def open_array(path: str) -> np.ndarray:
    """[steps, width], not yet read. Nothing is unpickled."""
    try:
        values = member[2]() if (member := find_member(path)) else np.lib.format.open_memmap(path, "r")
    except UserError:
        raise
    except (ValueError, SyntaxError, OverflowError, TokenError) as error:
        raise Unreadable(f"{Path(path).name} is not a whole array of numbers ({error})") from None
    steps = np.atleast_2d(values.squeeze())
    if values.dtype.kind not in "fiu" or steps.ndim != 2 or not 0 < steps.size <= MAX_VALUES:
        raise Unreadable(f"{Path(path).name} holds {values.dtype} {values.shape}, not numbers shaped time × feature")
    return steps


def usual_shape(paths: list[str]) -> tuple[int, int]:
    """The commonest steps and width in a sample of one folder's files."""
    shapes, reason = [], ""
    for path in paths[:: -(-len(paths) // SAMPLED_FILES)]:
        try:
            shapes.append(open_array(path).shape)
        except Unreadable as error:
            reason = str(error)
    if not shapes:
        raise UserError(f"The arrays in {Path(paths[0]).parent} cannot be used. For one, {reason}.")
    steps, width = (Counter(sizes).most_common(1)[0][0] for sizes in zip(*shapes, strict=True))
    return steps, width


def read_snippets(path: str, width: int) -> np.ndarray:
    """float16 [10, width]: the steps' mean over each tenth of the clip."""
    steps = open_array(path)
    if steps.shape[1] != width:
        raise Unreadable(f"{Path(path).name} has {steps.shape[1]} features a step, and most files have {width}")
    spans = ((k * len(steps) // SNIPPETS, -(-(k + 1) * len(steps) // SNIPPETS)) for k in range(SNIPPETS))
    with np.errstate(all="ignore"):
        snippets = np.array([steps[first:stop].mean(0, dtype=float) for first, stop in spans]).astype(np.float16)
    if not np.isfinite(snippets).all():
        raise Unreadable(f"{Path(path).name} holds NaN, or values beyond float16's ±65,504")
    return snippets
