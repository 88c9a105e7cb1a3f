"""Marking the clips of a table that share footage."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from avlearn.datasets.clip import Clip
from avlearn.datasets.listing import Stamp, check_unchanged
from avlearn.footage.comparison import Likeness
from avlearn.footage.fingerprint import Fingerprint
from avlearn.footage.grouping import kept_links
from avlearn.footage.matching import find_matches
from avlearn.footage.probe import Fingerprints, Probe, Probes, probe
from avlearn.media.decoder import Decoder
from avlearn.media.grid import Source, Unreadable
from avlearn.progress import progress
from avlearn.threads import map_ahead, thread_pool
from avlearn.units import connected, unit_numbers

EVIDENCE = {
    Likeness.SAME_FOOTAGE: "the same footage",
    Likeness.LIKELY_FOOTAGE: "probably the same footage",
    Likeness.SAME_SCENE: "the same scene",
    Likeness.SIMILAR_SCENE: "probably the same scene",
}


class Kin(NamedTuple):
    first: Clip
    second: Clip
    likeness: Likeness


def find_kin(
    clips: list[Clip], root: Path, stamps: dict[str, Stamp], cache: Probes | Path | None, threads: int
) -> tuple[list[Clip], list[Kin]]:
    """The clips in the same order with their `revision` and `footage`, and the pairs that were joined."""
    probes = _probed(clips, root, stamps, cache, threads)
    # In the order of their content, so that their names and their order in the table change nothing.
    order = sorted(range(len(clips)), key=lambda k: (clips[k].id, clips[k].label, clips[k].split))
    ids, files, labels, splits, groups = (
        [getattr(clips[k], field) for k in order] for field in ("id", "content", "label", "split", "group")
    )
    links = kept_links(find_matches(Fingerprints(probes, ids), files, splits), labels, unit_numbers(files, groups))
    sets = defaultdict(list)
    for position, number in enumerate(connected(len(ids), [link[:2] for link in links])):
        sets[number].append(position)
    footage = {order[position]: ids[own[0]] for own in sets.values() if len(own) > 1 for position in own}
    marked = [c._replace(revision=probes[c.id].revision, footage=footage.get(k, "")) for k, c in enumerate(clips)]
    return marked, [Kin(marked[order[first]], marked[order[second]], likeness) for first, second, likeness in links]


def _probed(
    clips: list[Clip], root: Path, stamps: dict[str, Stamp], cache: Probes | Path | None, threads: int
) -> Probes:
    probes = cache if isinstance(cache, Probes) else Probes(cache)
    if not (new := list({clip.id: clip for clip in clips if clip.id not in probes}.values())):
        return probes

    def look(clip: Clip) -> Probe:
        found = decoder.call(probe, Source(str(root / clip.path), clip.start, clip.end))
        check_unchanged(str(root / clip.path), stamps[clip.path])
        return Probe(0, Fingerprint.empty()) if isinstance(found, Unreadable) else found

    try:
        with thread_pool(threads) as pool, Decoder({}, threads) as decoder:
            looked = progress(map_ahead(pool, look, new, 8 * threads), "fingerprinting", "clip", len(new))
            for clip, found in zip(new, looked, strict=True):
                probes.add(clip.id, found)
    finally:
        probes.save()
    return probes
