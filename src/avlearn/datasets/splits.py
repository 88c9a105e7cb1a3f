"""Splitting clips so that nothing related lies on both sides."""

from collections import Counter, defaultdict

from scipy.cluster.hierarchy import DisjointSet

from avlearn.config.schema import Split
from avlearn.datasets.clip import Clip
from avlearn.errors import UserError
from avlearn.hashing import digest


def make_split(clips: list[Clip], shares: Split) -> list[Clip]:
    """A seeded, stratified split that depends on the clips' content, not on their names or order.

    Related clips move together. They all start in train, and in seeded order move to test,
    then to val, whenever that brings their classes nearer to the wanted counts.
    """
    sizes = Counter(clip.label for clip in clips)
    in_train = sizes.copy()
    remaining = sorted(_related(clips), key=lambda unit: digest(shares.seed, min(clip.id for clip in unit)))
    placed = []
    for split, share in (("test", shares.test), ("val", shares.val)):
        if not share:
            continue
        lacking = {label: max(1, round(share * size)) for label, size in sizes.items()}
        represented: set[str] = set()
        # The second pass finds clips for classes whose groups are all too large for the first.
        for any_size in (False, True):
            kept = []
            for unit in remaining:
                counts = Counter(clip.label for clip in unit)
                if any_size:
                    wanted = not counts.keys() <= represented
                else:
                    wanted = sum(n * (2 * lacking[label] - n) for label, n in counts.items()) > 0
                if wanted and all(n < in_train[label] for label, n in counts.items()):
                    placed += [clip._replace(split=split) for clip in unit]
                    represented.update(counts)
                    for label, n in counts.items():
                        lacking[label] -= n
                        in_train[label] -= n
                else:
                    kept.append(unit)
            remaining = kept
    return placed + [clip._replace(split="train") for unit in remaining for clip in unit]


def _related(clips: list[Clip]) -> list[list[Clip]]:
    """Clips joined by a shared group or a shared file, directly or through others."""
    contents = DisjointSet(clip.content for clip in clips)
    first_of_group: dict[str, str] = {}
    for clip in clips:
        if clip.group:
            contents.merge(clip.content, first_of_group.setdefault(clip.group, clip.content))
    units = defaultdict(list)
    for clip in clips:
        units[contents[clip.content]].append(clip)
    return list(units.values())


def find_leaks(clips: list[Clip]) -> dict[Clip, str]:
    """In a given split: train clips that are copies of val or test clips, and val clips that are test clips."""
    if not any(clip.split == "test" for clip in clips):
        raise UserError(
            "The dataset's split has no test clips. Mark some as test, or have a split made "
            "with `split: {ignore_given: true}`."
        )
    held_out = {clip.id: clip for split in ("val", "test") for clip in clips if clip.split == split}
    return {
        clip: f"a copy of the {twin.split} clip {twin.name}"
        for clip in clips
        if (twin := held_out.get(clip.id)) and twin.split != clip.split
    }
