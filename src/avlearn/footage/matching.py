"""The pairs of clips that share footage or a scene, found without comparing every pair."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from avlearn.footage.comparison import Likeness, footage_likeness, scene_likeness, scene_vectors
from avlearn.footage.fingerprint import Fingerprint, edges, gradients
from avlearn.footage.neighbours import near_pairs
from avlearn.progress import progress
from avlearn.vectors import unit

Pair = tuple[int, int]
KEY_WIDTH, CANDIDATES = 128, 8
NOVEL = 0.8


def _picture_keys(clip: Fingerprint) -> np.ndarray:
    return _novel(edges(clip.thumbnails), NOVEL)


def _scene_keys(clip: Fingerprint) -> np.ndarray:
    return _novel(scene_vectors(clip.scenes), 0.9)


def _motion_keys(clip: Fingerprint) -> np.ndarray:
    """The change over a quarter of a second, where it peaks. It tells apart the clips of a fixed camera."""
    steps = gradients(clip.thumbnails)
    changes = (steps[2:] - steps[:-2])[clip.ticks[2:] - clip.ticks[:-2] == 2]
    sizes = np.pad(np.square(changes).sum(1), 1)
    keys: np.ndarray = changes[(sizes[1:-1] > sizes[:-2]) & (sizes[1:-1] >= sizes[2:])]
    return keys


def _novel(rows: np.ndarray, least: float) -> np.ndarray:
    """Each row that differs from the last one kept."""
    kept = [0] if len(rows) else []
    for number in range(1, len(rows)):
        if rows[number] @ rows[kept[-1]] < least:
            kept.append(number)
    return rows[kept]


@cache
def _projection(width: int) -> np.ndarray:
    return np.linalg.qr(np.random.default_rng(0).standard_normal((width, KEY_WIDTH), np.float32))[0]


def _candidates(
    clips: Sequence[Fingerprint], keys_of: Callable[[Fingerprint], np.ndarray], least: float, teams: list[np.ndarray]
) -> set[Pair]:
    """For each clip, the few others that have the nearest keys, on its own side of a split and on each other."""
    keys = []
    for clip in progress(clips, "indexing footage", "clip", len(clips)):
        own = keys_of(clip)
        keys.append((255 * unit(own @ _projection(own.shape[1]))).round().clip(-127, 127).astype(np.int8))
    owners = np.repeat(np.arange(len(clips)), [len(own) for own in keys])
    found = list(near_pairs(np.concatenate(keys), [team[owners] for team in teams], least))
    if not found:
        return set()
    rows, others, cosines = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(-cosines, kind="stable")
    first, second = owners[rows[order]], owners[others[order]]
    distinct = np.sort(np.unique(first * len(clips) + second, return_index=True)[1])
    first, second = first[distinct], second[distinct]
    askers = 2 * first + (teams[-1][first] != teams[-1][second])
    order = np.argsort(askers, kind="stable")
    is_kept = order[np.arange(len(order)) - np.searchsorted(askers[order], askers[order]) < CANDIDATES]
    return {(min(pair), max(pair)) for pair in zip(first[is_kept].tolist(), second[is_kept].tolist(), strict=True)}


def find_matches(clips: Sequence[Fingerprint], files: Sequence[str], sides: Sequence[str]) -> dict[Pair, Likeness]:
    """By the two clips' positions. Clips of one file are not compared. `sides` are their splits, if they have any."""
    if len(clips) < 2:
        return {}
    teams = [np.unique(names, return_inverse=True)[1].astype(np.int32) for names in (files, sides)]
    teams = teams if teams[1].any() else teams[:1]
    moving = _candidates(clips, _picture_keys, 0.65, teams) | _candidates(clips, _motion_keys, 0.6, teams)
    matches = {}
    for first, second in progress(sorted(moving | _candidates(clips, _scene_keys, 0.65, teams)), "comparing", "pair"):
        if files[first] != files[second]:
            pair = clips[first], clips[second]
            likeness = scene_likeness(*pair)
            if likeness or (first, second) in moving:
                likeness = footage_likeness(*pair) or likeness
            if likeness:
                matches[first, second] = likeness
    return matches
