"""`<class>/<clip>`, `<split>/<class>/<clip>` or `<class>/<split>/<clip>`, at any depth below those."""

import re
from collections.abc import Collection
from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.arrays import array_folder, find_arrays
from avlearn.datasets.clip import Clip
from avlearn.datasets.layouts.levels import Levels, check_height, is_unlabelled, levels, split_folders
from avlearn.datasets.split_names import settle_splits, split_kind
from avlearn.datasets.survey import Survey
from avlearn.datasets.videos import NEVER_FRAMES, Found, scan
from avlearn.errors import UserError

# Folders that come with a dataset, and are no class if they hold no clip.
PAPERWORK = re.compile(
    r"(?i)annotations?|labels?|lists?|splits?|meta(data)?|docs?|documentation|notes|licen[cs]es?|subtitles|captions|"
    r"scripts?|code|notebooks?|weights|checkpoints|logs?|results?|outputs?|features|.*(traintestlist|_splits)"
)
FRAMES_ADVICE = "Frames need a folder for each clip, as in <class>/<clip>/img_00001.jpg."


def survey(files: DatasetFiles, known: Collection[str] = ()) -> Survey:
    """`known` names the classes of a model that is to learn more."""
    if not files.folder.is_dir():
        raise UserError(f"The folder {files.folder} does not exist. It should hold a folder of videos per class.")
    root = array_folder(files, files.array_folders[0][1]) if files.npy else files.folder
    found = find_arrays(files, files.array_folders[0][1]) if files.npy else scan(root)
    tops = levels(path.split("/", 2) for path in found.clips)
    splits = split_folders(root, tops)
    depth = 2 if splits else 1  # of a class's folder
    found.prefer_videos(lambda path: "/".join(path.split("/")[:depth]))

    if splits:
        splits = _labelled_splits(found, tops, splits)
        for name in splits:
            own = (path.split("/", 3)[1:] for path in found.clips if path.startswith(f"{name}/"))
            if splits[name] == "train":
                check_height(root / name, levels(own), known)
        inner_splits = {}
    elif not (inner_splits := _splits_within_classes(found, tops)):
        check_height(root, tops, known)

    clips = []
    for path in found.clips:
        parts = path.split("/", 2)
        if len(parts) <= depth:
            if path in found.frame_folders:
                raise UserError(f"{root / path} holds numbered pictures, but no clip with a label. {FRAMES_ADVICE}")
            raise UserError(f"{root / path} has no label. Move it into the folder of its class.")
        clips.append(Clip(path, parts[depth - 1], splits[parts[0]] if splits else inner_splits.get(parts[1], "")))
    _check_no_class_is_lost(root, found, splits, depth)

    clips, notes = settle_splits(clips)
    if 0 < len(found.frame_folders) < len(clips):
        count, example = len(found.frame_folders), min(found.frame_folders)
        notes.append(f"Folders of frames are {count:,} of the {len(clips):,} clips, such as {example!r}.")
    return Survey(clips, dict(sorted(found.passed_over.items())), notes)


def _labelled_splits(found: Found, tops: Levels, splits: dict[str, str]) -> dict[str, str]:
    """The splits whose clips have labels. Other top folders, such as a contest's test set, are passed over."""
    training = {name for name, kind in splits.items() if kind == "train"}
    classes = {label for name in training for label in tops[name]} - {""}
    labelled = {
        name: kind for name, kind in splits.items() if name in training or not is_unlabelled(tops[name], classes)
    }
    unlabelled = tuple(f"{name}/" for name in tops.keys() - labelled.keys())
    found.pass_over({path: "it has no label" for path in found.clips if path.startswith(unlabelled)})
    return labelled


def _splits_within_classes(found: Found, tops: Levels) -> dict[str, str]:
    """The kind of each subfolder, if every class is divided into splits."""
    kinds = {name: split_kind(name) or "" for name in set().union(*tops.values())}
    if not all(kinds.values()) or len(set(kinds.values())) < 2:
        return {}
    is_a_dataset = len(tops) == 1 and any(path.count("/") > 2 for path in found.clips)
    return {} if is_a_dataset else kinds


def _check_no_class_is_lost(root: Path, found: Found, splits: dict[str, str], depth: int) -> None:
    if not found.passed_over:
        return
    with_clips = {tuple(path.split("/", depth)[:depth]) for path in found.clips}
    for path, reason in sorted(found.passed_over.items()):
        *folders, _ = path.split("/", depth)
        if len(folders) < depth or tuple(folders) in with_clips or (splits and folders[0] not in splits):
            continue
        if not (PAPERWORK.fullmatch(folders[-1]) or NEVER_FRAMES.fullmatch(folders[-1])):
            raise UserError(
                f"The class folder {root.joinpath(*folders)} has files but no clip. For one, {path} is passed over, "
                f"as {reason}. {FRAMES_ADVICE if 'picture' in reason else 'Convert or rename its videos.'} "
                "If it is no class, move it away or start its name with a dot."
            )
