"""A lesson: the clips of a folder or table that a model has not been taught yet, with their features."""

import logging
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from avlearn.datasets.clip import Clip
from avlearn.datasets.listing import check_spellings, files_at
from avlearn.datasets.unlabelled import sources_in
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction, Hashed
from avlearn.extraction.windows import USUAL_SECONDS, equal_windows
from avlearn.extractors.backbone import Backbone
from avlearn.forecast import forecast
from avlearn.media.grid import Record, Unreadable
from avlearn.progress import progress
from avlearn.teaching.taught import BACKGROUND, Taught, in_words, taught_as

log = logging.getLogger(__name__)


class Material(NamedTuple):
    data: Path | None  # class folders or a table
    named: dict[str, list[str]]  # classes that need no clips, with any descriptions
    background: list[Path]


class Lesson:
    def __init__(self, material: Material, extraction: CachedExtraction, known: list[str], taught: Taught) -> None:
        """`known` and `taught` are the model's classes and clips."""
        self._extraction, self._known = extraction, {*known, *material.named}
        self.labels, self._listed = set[str](), dict[Clip, Hashed]()
        if material.data is not None:
            self._list(material.data)
        if material.background:
            self._list_background(material.background)
        self.clips = _untaught(list(self._listed), taught)
        self.repeated = len(self._listed) - len(self.clips)

    def _list(self, data: Path) -> None:
        files = files_at(data.expanduser())
        if files.layout == "table":
            log.info("The clips are those that %s lists.", files.folder / files.table)
        index = self._extraction.index(files, self._known)
        check_spellings({*self._known, *(clip.label for clip in index.clips)})
        training = [clip for clip in index.clips if clip.split == "train"]
        if len(training) < len(index.clips):
            if not training:
                raise UserError(f"{data} has no training clips to learn from.")
            log.info("%s is split already, so only its training clips are learnt.", data)
        left_out = [entry for entry in index.left_out if entry.split in ("", "train") and entry.cause != "duplicate"]
        for entry in left_out:
            log.warning("Skipping %s: %s.", entry.name, entry.reason)
        # A class whose files are all empty or missing has no clip. It must be reported, and not silently dropped.
        self.labels = {clip.label for clip in training} | {entry.label for entry in left_out}
        self._listed |= {clip: Hashed(index.source(clip), clip.content, index.stamps[clip.path]) for clip in training}

    def _list_background(self, paths: list[Path]) -> None:
        """In the windows that `events` and `search` cut it into, whose features may be in the cache."""
        videos = self._extraction.hashed(list(sources_in(paths)))
        for video, seconds in zip(videos, self._extraction.lengths(videos), strict=True):
            if isinstance(seconds, Unreadable):
                log.warning("Skipping %s: %s.", video.source.path, seconds)
                continue
            for at in equal_windows(video.source, seconds, USUAL_SECONDS):
                clip = Clip(at.path, BACKGROUND, "train", start=at.start, end=at.end, content=video.content)
                self._listed[clip] = video._replace(source=at)
        self.labels.add(BACKGROUND)

    def read(self, backbones: list[Backbone], precisions: dict[str, list[str]], device: str) -> list[Record]:
        """The features of `clips`, from which the unreadable ones are dropped."""
        if not self.labels:
            return []
        by_name = sorted(self.clips, key=lambda clip: clip.path)  # the order that `predict` reads
        hashed = [self._listed[clip] for clip in by_name]
        found = forecast(self._extraction.features(hashed, backbones, precisions), len(hashed), "clips", device)
        records = {}
        for record, clip in zip(progress(found, "extracting", "clip", len(hashed)), by_name, strict=True):
            for error in self._extraction.disk_errors.values():
                raise error
            if "error" in record:
                log.warning("Skipping %s: %s.", clip.name, record["error"])
            else:
                records[clip] = record
        self.clips = [clip for clip in self.clips if clip in records]
        if empty := sorted(self.labels - self._known - {clip.label for clip in self.clips}):
            names = ", ".join(label or "the background" for label in empty)
            raise UserError(f"These classes have no readable video, so nothing was learnt: {names}.")
        if not (self.clips or self.repeated):
            raise UserError("None of the videos is readable, so nothing was learnt.")
        return [records[clip] for clip in self.clips]


def _untaught(clips: list[Clip], taught: Taught) -> list[Clip]:
    labels = defaultdict(list)
    for label, keys in taught.items():
        for key in keys:
            labels[key].append(label)
    new: dict[str, Clip] = {}
    for clip in clips:
        if (key := taught_as(clip.id)) in labels:
            if clip.label not in labels[key]:
                raise UserError(
                    f"{clip.name} is labelled {in_words(clip.label)}, but the model was taught it as "
                    f"{in_words(labels[key][0])}. Give it that label or leave it out. To change its label, "
                    "also give it to --take-back."
                )
        elif (twin := new.setdefault(key, clip)).label != clip.label:
            raise UserError(
                f"{twin.name} and {clip.name} are the same clip, labelled {in_words(twin.label)} and "
                f"{in_words(clip.label)}. Leave one of them out."
            )
    return list(new.values())
