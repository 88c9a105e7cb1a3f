"""`events`, which says when known classes happen in videos."""

from collections.abc import Iterator
from pathlib import Path

from avlearn.config.schema import Compute
from avlearn.datasets.unlabelled import Paths, as_paths, sources_in
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction
from avlearn.files import PathLike, check_output, write_text
from avlearn.media.grid import Source
from avlearn.teaching import event_files
from avlearn.teaching.finding import LONGEST_WINDOW, Event, Scanned, find_events
from avlearn.teaching.loading import Predictor, check_knows_unknown, checked_threshold, ready


class Events:
    """What `events` returns. Looping over it gives each `Event` in order, as soon as that has been found.

    Attributes:
        errors: By path, why a video or a part of it could not be read. It is whole once the loop has ended.
    """

    def __init__(self, sources: list[Source], stream: Iterator[Event | Scanned]) -> None:
        self._sources, self._stream = sources, stream
        self._found, self._ends = list[Event](), dict[str, float]()
        self.errors: dict[str, str] = {}

    def __iter__(self) -> Iterator[Event]:
        yield from self._found
        for item in self._stream:
            if isinstance(item, Event):
                self._found.append(item)
                yield item
            else:
                path, end = item.source.path, item.source.start + item.seconds
                self.errors |= {path: item.error} if item.error else {}
                self._ends |= {path: max(end, self._ends.get(path, 0))} if item.seconds else {}

    def check(self, path: PathLike, overwrite: bool = False) -> None:
        """Raise `UserError` if `save` would, without waiting for the events."""
        if (suffix := (file := Path(path)).suffix.lower()) not in (".csv", ".vtt", ".html"):
            raise UserError(f"{file} should end in .csv, .vtt or .html.")
        check_output(file, suffix)
        if suffix != ".html" and file.exists() and not overwrite:
            raise UserError(
                f"{file} exists, and may hold your own work. Replace it with --overwrite, or choose another name."
            )
        if suffix == ".vtt" and len({source.path for source in self._sources}) > 1:
            raise UserError("A WebVTT file belongs to one video. Give one at a time, or write a table or a page.")

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Find any events that are left, and write them all in the form that the file's suffix names.

        Args:
            path: A `.csv` for a clip table, a `.vtt` for one video's subtitles, or an `.html` for a page.
            overwrite: Whether to replace a table or subtitles that exist. A page is always replaced.
        """
        self.check(file := Path(path), overwrite)
        found = list(self)
        if file.suffix.lower() == ".html":
            write_text(file, event_files.page(found, self._ends, file.parent))
        else:
            write_text(
                file,
                event_files.webvtt(found) if file.suffix.lower() == ".vtt" else event_files.table(found, file.parent),
            )


def events(
    model: "Predictor | PathLike",
    videos: Paths,
    *,
    threshold: float | None = None,
    window: float | None = None,
    method: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    weights_dir: PathLike = "weights",
) -> Events:
    """Find each stretch of these videos in which a known class happens. The work is done as the result is read.

    Args:
        model: A model, a detector, or the file of either.
        videos: One or more videos, folders of frames, folders of either, or clip tables.
        threshold: The lowest probability that counts. A higher one gives fewer false alarms, and more misses. The
            default is 0.5, or a detector's own.
        window: How many seconds each answer looks at, from 1 to 20. The default is the length of the model's clips.
        method: For the file of a model of your own method, its code, as `file.py:Class` or `module:Class`.
        device: `auto`, `cpu` or `cuda`.
        threads: How many cores to use. The default is all of them.
        weights_dir: A folder that is searched for the backbones' weights before anything is downloaded.

    Raises:
        UserError: If the model or an option is wrong. The message says what to change.
    """
    if window is not None and not 1 <= window <= LONGEST_WINDOW:
        raise UserError(f"A window is from 1 to {LONGEST_WINDOW:g} s long.")
    compute, threshold = Compute.of_command(device, weights_dir), checked_threshold(threshold)
    check_knows_unknown(loaded := ready(model, method))
    sources = list(dict.fromkeys(sources_in(as_paths(videos))))

    def stream() -> Iterator[Event | Scanned]:
        with CachedExtraction(compute, threads) as extraction:
            yield from find_events(loaded, sources, extraction, threshold, window)

    return Events(sources, stream())
