"""From a clip's timeline to its examples, and from their scores to the clip's."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import uniform_filter1d

from avlearn.detection.bootstrap import apply
from avlearn.detection.cues import Cue
from avlearn.detection.encodings import (
    Arrays,
    bag_of_words,
    fisher_vectors,
    paired,
    rooted_bag_of_words,
    segment_count,
    unit_length,
    whole_seconds,
)
from avlearn.media.grid import MFCC_RATE

SEGMENTS_AT_ONCE = 30
ENCODINGS = {"counts": bag_of_words, "boaw": rooted_bag_of_words, "fv": fisher_vectors}


def example_count(cue: Cue, steps: int) -> int:
    if cue.kind in ("video", "change"):
        return 1
    return steps if cue.kind == "frame" else segment_count(whole_seconds(steps) if cue.vocabulary else steps)


def example_blocks(cue: Cue, timeline: np.ndarray, state: Arrays) -> Iterator[np.ndarray]:
    """The clip's examples, a few at a time. `state` is the cue's vocabulary, or the `centre` of its examples."""
    if cue.vocabulary:
        encode = ENCODINGS[cue.kind]
        for first in range(0, example_count(cue, len(timeline)), SEGMENTS_AT_ONCE):
            yield encode(timeline[first * MFCC_RATE : (first + SEGMENTS_AT_ONCE + 1) * MFCC_RATE], state)
    else:
        yield unit_length(pooled(cue, timeline) - state["centre"])


def pooled(cue: Cue, timeline: np.ndarray) -> np.ndarray:
    """A network's steps as examples, not yet centred."""
    steps = timeline.astype(np.float32)
    if cue.kind == "segment":
        return paired(steps) / min(len(steps), 2)
    if cue.kind == "change":
        steps = np.abs(np.diff(steps, axis=0)) if len(steps) > 1 else np.zeros_like(steps)
    return steps if cue.kind == "frame" else steps.mean(0, keepdims=True)


def clip_score(cue: Cue, timeline: np.ndarray, state: Arrays, vectors: np.ndarray, smoothing: int) -> np.ndarray:
    """The examples' smoothed scores: their maximum for the picture, and their mean for the sound."""
    scores = np.concatenate([apply(vectors, block) for block in example_blocks(cue, timeline, state)])
    smoothed = uniform_filter1d(scores, smoothing, axis=0, mode="reflect")
    return np.asarray(smoothed.max(0) if cue.modality == "picture" else smoothed.mean(0))
