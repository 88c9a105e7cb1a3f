"""From a dataset's files to its clip table: list, hash, find shared footage, and split."""

import logging
from collections.abc import Collection
from pathlib import Path

from avlearn.config.schema import DatasetFiles
from avlearn.datasets.clip import SPLITS, Clip
from avlearn.datasets.contents import hash_files
from avlearn.datasets.index import Cause, Index, LeftOut
from avlearn.datasets.kinship import EVIDENCE, find_kin
from avlearn.datasets.listing import list_dataset
from avlearn.datasets.splits import find_duplicates, find_leaks, make_split, with_validation
from avlearn.errors import UserError
from avlearn.footage.comparison import Likeness
from avlearn.footage.probe import Probes
from avlearn.hashing import digest
from avlearn.phrases import counted

log = logging.getLogger(__name__)

OWN_LAYOUTS = ("folders", "table")


def build_index(
    files: DatasetFiles,
    hash_cache: Path | None,
    threads: int = 1,
    probes: Probes | Path | None = None,
    teaching: Collection[str] | None = None,
) -> Index:
    """`hash_cache` and `probes` keep what was learnt of each file for the next time.

    For a lesson, `teaching` has the classes that the model knows. A lesson needs no test clips, so none are made.
    """
    listing = list_dataset(files, teaching or ())
    for remark in listing.remarks:
        log.info("%s", remark)
    root = files.folder.resolve()
    contents = hash_files(root, listing.stamps, hash_cache, threads, wary=teaching is not None)
    left_out = [
        LeftOut(clip.name, clip.label, "missing", "the file is missing", clip.split) for clip in listing.missing
    ]
    clips = []
    for clip in listing.clips:
        own = listing.arrays.get(clip.path, [clip.path])
        if unread := [file for file in own if file not in contents]:
            reason = "there is no permission to read it" if listing.stamps[unread[0]][0] else "the file is empty"
            left_out.append(LeftOut(clip.name, clip.label, "unreadable", reason, clip.split))
        elif files.npy:
            clips.append(clip._replace(content=digest(files.imported, [contents[file] for file in own])))
        else:
            clips.append(clip._replace(content=contents[clip.path]))

    def without(removed: dict[int, str], cause: Cause) -> list[Clip]:
        left_out.extend(
            LeftOut(clips[k].name, clips[k].label, cause, reason, clips[k].split) for k, reason in removed.items()
        )
        return [clip for k, clip in enumerate(clips) if k not in removed]

    if files.split.ignore_given:
        clips = [clip._replace(split="") for clip in clips]
    clips, kin = (clips, []) if files.npy else find_kin(clips, root, listing.stamps, probes, threads)
    if not any(clip.split for clip in clips):
        clips = make_split(clips, files.split) if teaching is None else [c._replace(split="train") for c in clips]
    elif teaching is None and not any(clip.split == "test" for clip in clips):
        raise UserError(
            "The dataset's split has no test clips. Mark some as test, or have a split made "
            "with `split: {ignore_given: true}`."
        )
    else:
        # A published split stays as it is, so that figures can be compared with others'.
        copies = [pair[:2] for pair in kin if pair.likeness == Likeness.SAME_FOOTAGE and files.layout in OWN_LAYOUTS]
        clips = without(find_leaks(clips, copies), "leak")
        if files.split.val and any(clip.split == "val" for clip in clips):
            log.warning("`split.val` has no effect, because the dataset names its own validation clips")
        elif files.split.val:
            clips = with_validation(clips, files.split)
    clips.sort(key=lambda clip: (SPLITS.index(clip.split), clip.label, clip.id, clip.path))
    clips = without(find_duplicates(clips), "duplicate")

    log.info("%s in %s", counted(len(clips), "clip"), counted(len({clip.label for clip in clips}), "class"))
    if left_out:
        log.warning("%d listed clips are left out, such as %s: %s", len(left_out), left_out[0].name, left_out[0].reason)
    names = {clip.name for clip in clips}
    pairs = [(a.name, b.name, EVIDENCE[likeness]) for a, b, likeness in kin if a.name in names and b.name in names]
    if pairs:
        log.info("%d clips share footage or a scene with another", len({name for pair in pairs for name in pair[:2]}))
    return Index(
        str(root),
        clips,
        left_out,
        listing.stamps,
        listing.arrays,
        sorted(set(pairs)),
        listing.passed_over,
        listing.notes,
    )
