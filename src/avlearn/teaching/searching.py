"""`search`, which ranks the moments of some videos by a description or by example clips. Imports no torch."""

import logging
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from avlearn.config.features import COMMANDS_PRESET, Features
from avlearn.config.schema import Compute
from avlearn.datasets.unlabelled import Paths, existing_paths
from avlearn.errors import UserError
from avlearn.extraction.moments import moments_in
from avlearn.extractors.backbone import Backbone
from avlearn.extractors.remembered import remembered
from avlearn.files import PathLike
from avlearn.media.grid import Source
from avlearn.phrases import counted, listed
from avlearn.store.moments import Moments
from avlearn.teaching.hits import Hit, add_to_table, check_outputs
from avlearn.teaching.peaks import distinct_peaks
from avlearn.teaching.texts import checked_text
from avlearn.vectors import unit

log = logging.getLogger(__name__)

PHRASINGS = {"picture": ("{}", "a photo of {}"), "sound": ("{}", "the sound of {}")}
EVERYDAY_SHARE = 0.5  # of a moment's cosine to everyday phrases is taken off, as some moments fit any words
# How far the score must fall between two hits in one video: in logits for words, and as a cosine for clips.
WORDS_DIP, CLIPS_DIP = 1.0, 0.1
USUAL_MOMENTS = 20  # among fewer than these, the mean of all is too much like any one to be taken off in full
BLOCK_ROWS, NAMED_ERRORS = 2048, 5


def search(
    words: str | None,
    videos: Paths,
    *,
    like: Paths | None = None,
    top: int = 10,
    table: PathLike | None = None,
    label: str | None = None,
    page: PathLike | None = None,
    features: str | dict[str, Any] | None = None,
    device: str = "auto",
    threads: int | None = None,
    weights_dir: PathLike = "weights",
) -> list[Hit]:
    """Find the moments that best fit a description, or that are most like some clips. The best comes first.

    A video of up to 15 s is one moment. Unreadable videos are logged and left out.

    Args:
        words: What to look for, in English. It is None if `like` is given.
        videos: One or more videos, folders of frames, folders of either, or clip tables.
        like: Examples of what to look for, in any of those forms. They are not among the hits themselves.
        top: How many hits to give, at most.
        table: A `.csv` file to add the hits to, as a clip table that `learn` takes.
        label: The hits' label in that table. The default is `words`.
        page: An `.html` file to write, which shows frames of each hit.
        features: A preset of backbones (`balanced` by default), or backbones by stream as in the config. The first
            one that has a text side is used, and one for pictures goes before one for sound.
        device: `auto`, `cpu` or `cuda`.
        threads: How many cores to use. The default is all of them.
        weights_dir: A folder that is searched for the backbones' weights before anything is downloaded.

    Raises:
        UserError: If a path or an option is wrong. The message says what to change.
    """
    if (words is None) == (like is None):
        raise UserError("Give either words to look for, or clips that the hits should be like.")
    if top < 1:
        raise UserError("`top` is a number of hits, and is at least 1.")
    words = None if words is None else checked_text(words, "description")
    label = words if label is None else checked_text(label, "label")
    check_outputs(table, label, page)
    searched = existing_paths(videos, "Put a description of several words in quotes.")
    examples = [] if like is None else existing_paths(like)
    compute = Compute.of_command(device, weights_dir)
    backbone = _backbone(Features.parse(features or COMMANDS_PRESET, "features"), compute, words is not None)

    if words is None:
        like_moments = _read(examples, backbone, compute, threads)[1]
        sources, moments = _read(searched, backbone, compute, threads)
        scores, dip = _by_likeness(like_moments, moments), CLIPS_DIP
    else:
        scoring, dip = _by_words(words, backbone, compute)
        sources, moments = _read(searched, backbone, compute, threads)
        scores, like_moments = _in_blocks(scoring, moments), Moments()
    hits = list(islice(_hits(sources, moments, scores, dip, like_moments), top))
    if table is not None and label is not None:
        add_to_table(Path(table), hits, label)
    if page is not None:
        from avlearn.teaching.hits_page import write_page

        write_page(Path(page), words or f"Like {listed(path.name for path in examples)}", hits, threads)
    return hits


def _backbone(features: Features, compute: Compute, needs_text: bool) -> Backbone:
    """Backbones are looked up one by one, so that no other's weights are fetched."""
    first = None
    for stream, choice in sorted(features.choices(), key=lambda pair: pair[0] != "image"):
        if (backbone := remembered(choice, stream, compute.weights_folder)).has_text_side:
            return backbone
        first = first or backbone
    if needs_text or not first:
        raise UserError(
            "Searching by words needs a backbone with a text side: SigLIP, CLIP or CLAP. "
            f"The preset `{COMMANDS_PRESET}` has one."
        )
    return first


def _read(paths: list[Path], backbone: Backbone, compute: Compute, threads: int | None) -> tuple[list[Source], Moments]:
    parts = [moments_in(path, backbone, compute, threads) for path in paths]
    sources, moments = [source for own, _ in parts for source in own], Moments.joined([own for _, own in parts])
    failed = [(source, entry) for source, entry in zip(sources, moments.entries, strict=True) if entry.error]
    if not len(moments.spans):
        cause = (
            f"{failed[0][0].path}: {failed[0][1].error}" if failed else "none has sound" if sources else "none given"
        )
        raise UserError(f"There is no video to read ({cause}).")
    for source, entry in failed[:NAMED_ERRORS]:
        log.warning("Skipping %s%s: %s.", "part of " * bool(entry.moments), source.path, entry.error)
    if len(failed) > NAMED_ERRORS:
        log.warning("Skipping %s more that cannot be read.", counted(len(failed) - NAMED_ERRORS, "video"))
    return sources, moments


def _in_blocks(function: Callable[[np.ndarray], np.ndarray], moments: Moments) -> np.ndarray:
    """Only a block at a time is in float32."""
    blocks = np.split(moments.vectors, range(BLOCK_ROWS, len(moments.vectors), BLOCK_ROWS))
    return np.concatenate([function(block.astype(np.float32)) for block in blocks])


def _by_words(words: str, backbone: Backbone, compute: Compute) -> tuple[Callable[[np.ndarray], np.ndarray], float]:
    """What gives moments their scores for the words, and the least dip in those."""
    from avlearn.extractors.text import TextSide

    side = TextSide(backbone, compute.weights_folder)
    side.check_length([words])
    query = side.embed([phrasing.format(words) for phrasing in PHRASINGS[backbone.modality]])
    query -= EVERYDAY_SHARE * side.everyday.mean(0)
    return (
        lambda block: (unit(block @ side.projection) if len(side.projection) else block) @ query,
        WORDS_DIP / side.scale,
    )


def _by_likeness(examples: Moments, moments: Moments) -> np.ndarray:
    """Cosines to the examples' mean, once what all the moments have in common is taken off."""
    centre = _in_blocks(lambda block: block.sum(0, keepdims=True), moments).sum(0) / (
        len(moments.spans) + USUAL_MOMENTS
    )
    query = unit(unit(examples.vectors.astype(np.float32) - centre).mean(0))
    return _in_blocks(lambda block: unit(block - centre) @ query, moments)


def _hits(sources: list[Source], moments: Moments, scores: np.ndarray, dip: float, examples: Moments) -> Iterator[Hit]:
    """Copies of a file count once, and a stretch that overlaps an example does not count."""
    spans, videos = moments.spans, np.repeat(np.arange(len(sources)), np.diff(moments.firsts()))
    follows = np.append(False, (videos[1:] == videos[:-1]) & np.isclose(spans[1:, 0], spans[:-1, 1]))
    seen: dict[str, list[list[float]]] = {}
    for entry, own in zip(examples.entries, np.split(examples.spans, examples.firsts()[1:-1]), strict=False):
        seen.setdefault(entry.clip.partition("#")[0], []).extend(own.tolist())
    for peak, first, last in distinct_peaks(scores, follows, dip):
        source, entry = sources[videos[peak]], moments.entries[videos[peak]]
        start, end, earlier = (
            spans[first, 0].item(),
            spans[last, 1].item(),
            seen.setdefault(entry.clip.partition("#")[0], []),
        )
        if not any(before < end and start < after for before, after in earlier):
            earlier.append([start, end])
            is_whole = last - first + 1 == entry.moments and not (entry.error or source.start or source.end)
            yield Hit(source.path, start, end, scores[peak].item(), is_whole)
