"""The names that people give to splits, and the part that each plays beside the others."""

import re
from collections.abc import Iterable
from functools import cache

from avlearn.datasets.clip import Clip

KINDS = {
    "train": "train(?:ing)?(?:val)?",
    "val": "val(?:id(?:ation|ate)?)?",
    "dev": "dev(?:el(?:opment)?)?",
    "eval": "eval(?:uation|uate)?",
    "test": "test(?:ing|s)?|h[oe]ldout",
}
SHORT_FOLDER_NAMES = {"trn": "train", "tst": "test"}
FILLER = r"(?:set|data(?:set)?|split|videos?|vids|clips?|(?:raw)?frames|files|public|private|final|\d)*"
NAME = re.compile(FILLER + "(?:" + "|".join(f"(?P<{kind}>{each})" for kind, each in KINDS.items()) + ")" + FILLER)


@cache
def split_kind(name: str) -> str | None:
    """The key of `KINDS` that a name such as `Training`, `val_set` or `hold-out` stands for."""
    match = NAME.fullmatch(re.sub(r"[\W_]", "", name.lower()))
    return match and match.lastgroup


def split_kinds(names: Iterable[str]) -> dict[str, str]:
    """Those of some folders that are named as splits, also where all share other words, as `k400_train` does."""
    parts = {name: re.split(r"[\W_]+", name.lower()) for name in names}
    shared = set.intersection(*map(set, parts.values())) if len(parts) > 1 else set()
    kinds = {
        name: split_kind(SHORT_FOLDER_NAMES.get(name.lower(), name))
        or split_kind("".join(word for word in own if word not in shared))
        for name, own in parts.items()
    }
    return {name: kind for name, kind in kinds.items() if kind}


def settle_splits(clips: list[Clip]) -> tuple[list[Clip], list[str]]:
    """Turn kinds into train, val and test, with a note if that is not what their names say."""
    kinds = {clip.split for clip in clips}
    roles = {kind: kind for kind in kinds}
    if "dev" in kinds:
        roles["dev"] = "val" if "train" in kinds else "train"
    if "eval" in kinds:
        roles["eval"] = "val" if "test" in kinds else "test"
    notes = []
    if set(roles.values()) == {"train"}:
        roles, notes = dict.fromkeys(kinds, ""), ["Only training clips are labelled, so the workflow makes a split."]
    elif set(roles.values()) == {"train", "val"}:
        roles = {kind: "test" if role == "val" else role for kind, role in roles.items()}
        notes = ["No test clips are labelled, so the workflow tests on the validation clips."]
    return [
        clip if roles[clip.split] == clip.split else clip._replace(split=roles[clip.split]) for clip in clips
    ], notes
