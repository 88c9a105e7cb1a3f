"""From matching pairs to the sets of clips that must stay together."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from avlearn.footage.comparison import Likeness
from avlearn.units import connected

Link = tuple[int, int, Likeness]
# A set with more of a class than this leaves too little of it for the other side of a split.
MOST_OF_A_CLASS = 0.75
FEW_CUTS = 3


def kept_links(matches: dict[tuple[int, int], Likeness], labels: Sequence[str], units: Sequence[int]) -> list[Link]:
    """The matches that join clips. `units` numbers the clips that are together already.

    Shared footage always joins. A shared scene is a sign of one recording too, unless it is a fixed camera's:
    one that is seen in several classes, or in nearly all of one. There, only stronger matches count.
    """
    sizes, sure = Counter(labels), [(a, b, how) for (a, b), how in matches.items() if how == Likeness.SAME_FOOTAGE]
    of_unit = connected(max(units, default=-1) + 1, [(units[a], units[b]) for a, b, _ in sure])
    recordings = [of_unit[unit] for unit in units]
    held: dict[int, Counter[str]] = defaultdict(Counter)
    for recording, label in zip(recordings, labels, strict=True):
        held[recording][label] += 1

    def is_camera(members: set[int], weakest: Likeness) -> bool:
        clips: Counter[str] = Counter()
        for member in members:
            clips.update(held[member])
        fills_a_class = any(count > MOST_OF_A_CLASS * sizes[label] for label, count in clips.items())
        if weakest == Likeness.LIKELY_FOOTAGE:
            return fills_a_class and len(members) > FEW_CUTS
        return fills_a_class or sum(n > 1 for n in Counter(k for m in members for k in held[m]).values()) > 1

    def accepted(links: list[Link]) -> Iterator[Link]:
        numbers = {key: k for k, key in enumerate({recordings[clip] for link in links for clip in link[:2]})}
        parts = connected(len(numbers), [(numbers[recordings[a]], numbers[recordings[b]]) for a, b, _ in links])
        by_part = defaultdict(list)
        for link in links:
            by_part[parts[numbers[recordings[link[0]]]]].append(link)
        for own in by_part.values():
            weakest = min(how for *_, how in own)
            if is_camera({recordings[clip] for link in own for clip in link[:2]}, weakest):
                yield from accepted([link for link in own if link[2] > weakest])
            else:
                yield from own

    return sure + sorted(accepted([(a, b, how) for (a, b), how in matches.items() if recordings[a] != recordings[b]]))
