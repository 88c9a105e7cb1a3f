"""Telling from their names whether folders are splits, classes, or what lies above or below a class."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from avlearn.datasets.split_names import split_kind, split_kinds
from avlearn.errors import UserError

# By folder, the names of its subfolders that hold clips. "" stands for clips that lie in the folder itself.
Levels = dict[str, set[str]]

CONTAINER = re.compile(r"(?i)(raw|all|my)?[ _-]?(videos?|vids|clips|frames|data|datasets?|classes)")
PORTION = re.compile(r"(?i)(part|batch|fold|split|shard|chunk)[ _-]?\d+")
OCCASION = re.compile(
    r"(?i)(19|20)\d\d([ _.-]?\d\d){0,2}|day|night|(mon|tues|wednes|thurs|fri|satur|sun)day|"
    r"(day|week|cam|camera|session|take|run|trial|subject|person|scene|site|video|clip)[ _-]?\d+"
)
UNLABELLED = re.compile(
    r"(?i)(un(label+ed|known|sorted|seen)|no.?labels?|(to.?)?predict(ion)?|pred|inference|submission)"
    r"([ _-]?(videos|clips|data|set))?"
)


def levels(paths: Iterable[list[str]]) -> Levels:
    below = defaultdict(set)
    for parts in paths:
        if len(parts) > 1:
            below[parts[0]].add(parts[1] if len(parts) > 2 else "")
    return dict(below)


def _some(names: Iterable[str]) -> str:
    first = sorted(names)
    return ", ".join(first[:3]) + ", …" * (len(first) > 3)


def _is_like_a_class(below: set[str]) -> bool:
    """Whether a folder holds clips itself, or only folders named as the parts of a class are."""
    return "" in below or all(any(kind.fullmatch(name) for kind in (OCCASION, PORTION, CONTAINER)) for name in below)


def split_folders(root: Path, tops: Levels) -> dict[str, str]:
    """The kind of each top folder that is a split, or nothing if they are classes. A class may be called "train"."""
    labelled = {name for name in tops if not (UNLABELLED.fullmatch(name) and is_unlabelled(tops[name], ()))}
    named = split_kinds(labelled)
    others = labelled - named.keys()
    nested = sorted(name for name in named if tops[name] != {""})
    if not nested:
        if not others and len(set(named.values())) > 1 and all(map(split_kind, named)):
            raise UserError(
                f"{root} is split into {_some(named)}, but has no class folders. Move each clip into "
                f"<split>/<class>/, or give the labels in a table. If these are classes, rename them."
            )
        return {}
    if not others:
        return named
    is_divided = "train" in named.values() and len(set(named.values())) > 1
    doubtful = [name for name in nested if not _is_like_a_class(tops[name]) or (is_divided and len(nested) > 1)]
    if not doubtful or (not is_divided and _is_one_class_among(others, tops[doubtful[0]], tops)):
        return {}
    raise UserError(
        f"{root / min(others)} lies outside the split folders {_some(nested)}. Rename it to val or test if it is "
        f"a split, or give {root / doubtful[0]} alone. If {doubtful[0]} is a class, rename that."
    )


def _is_one_class_among(others: set[str], below: set[str], tops: Levels) -> bool:
    """Whether a folder that is named like a split is really a class.

    A true split's subfolders are classes. So it has several, or they recur in the few folders beside it.
    """
    recur = any(below & tops[name] for name in others)
    return below.isdisjoint(others) and (len(others) > 2 or (len(below) == 1 and not recur))


def is_unlabelled(below: set[str], classes: Collection[str]) -> bool:
    """Whether a split holds bare clips, perhaps inside one folder such as `unknown`."""
    name = min(below)
    is_wrapper = CONTAINER.fullmatch(name) or UNLABELLED.fullmatch(name) or split_kind(name)
    return len(below) == 1 and name not in classes and bool(not name or is_wrapper)


def check_height(folder: Path, classes: Levels, known: Collection[str]) -> None:
    """Stop if one of the supposed classes in `folder` is the folder of the classes."""
    portions = all(PORTION.fullmatch(name) for name in classes)
    for name, below in sorted(classes.items()):
        inner, is_container = below - {""}, CONTAINER.fullmatch(name)
        if name in known or not inner:
            continue
        if len(classes) == 1:
            too_high = is_container or inner <= set(known) or not _is_like_a_class(below)
        else:
            is_suspect = (is_container and len(inner) > 1) or portions or inner <= set(known)
            too_high = is_suspect and not _is_like_a_class(below)
        if too_high:
            raise UserError(
                f"The classes seem to be one level down, in {folder / name} ({_some(inner)}). Give that folder, or "
                f"move them up. If '{name}' is itself a class, move its clips out of their subfolders."
            )
