"""A lesson: the clips of a folder or table that a model has not been taught yet, with their features."""

import logging
from collections import defaultdict
from pathlib import Path

from avlearn.datasets.clip import Clip
from avlearn.datasets.listing import check_spellings, files_at
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction, Hashed
from avlearn.extractors.backbone import Backbone
from avlearn.forecast import forecast
from avlearn.media.grid import Record
from avlearn.progress import progress
from avlearn.teaching.model import Taught, taught_as

log = logging.getLogger(__name__)


class Lesson:
    def __init__(self, data: Path | None, extraction: CachedExtraction, known: list[str], taught: Taught) -> None:
        """`known` has the classes that need no clips from it, and `taught` has the model's clips."""
        self._extraction, self._known, self._data = extraction, set(known), data
        self.labels, self.clips, self.repeated = set[str](), list[Clip](), 0
        if data is None:
            return
        files = files_at(data.expanduser())
        if files.layout == "table":
            log.info("The clips are those that %s lists.", files.folder / files.table)
        self._index = index = extraction.index(files, known)
        check_spellings({*known, *(clip.label for clip in index.clips)})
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
        self.clips = _untaught(training, taught)
        self.repeated = len(training) - len(self.clips)

    def read(self, backbones: list[Backbone], precisions: dict[str, list[str]], device: str) -> list[Record]:
        """The features of `clips`, from which the unreadable ones are dropped."""
        if self._data is None:
            return []
        index, by_name = self._index, sorted(self.clips, key=lambda clip: clip.path)  # the order that `predict` reads
        hashed = [Hashed(index.source(clip), clip.content, index.stamps[clip.path]) for clip in by_name]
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
            raise UserError(f"These classes have no readable video, so nothing was learnt: {', '.join(empty)}.")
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
                    f"{clip.name} is labelled '{clip.label}', but the model was taught it as '{labels[key][0]}'. "
                    "Give it that label or leave it out. To change its label, learn a new model without --from."
                )
        elif (twin := new.setdefault(key, clip)) != clip:
            raise UserError(
                f"{twin.name} and {clip.name} are the same clip, labelled '{twin.label}' and '{clip.label}'. "
                "Leave one of them out."
            )
    return list(new.values())
