"""`evaluate`, which measures a model on labelled clips that it has not been taught."""

import os
from pathlib import Path
from typing import Any

from avlearn.config.schema import Compute
from avlearn.errors import UserError
from avlearn.extraction.cached import CachedExtraction
from avlearn.files import PathLike, check_output
from avlearn.media.grid import Source
from avlearn.report.metrics import plain
from avlearn.teaching.clip_scores import score_clips
from avlearn.teaching.event_scores import score_events
from avlearn.teaching.loading import Predictor, checked_threshold, ready


def evaluate(
    model: "Predictor | PathLike",
    data: PathLike,
    *,
    against: "Predictor | PathLike | None" = None,
    events: bool = False,
    threshold: float | None = None,
    page: PathLike | None = None,
    method: str | None = None,
    device: str = "auto",
    threads: int | None = None,
    weights_dir: PathLike = "weights",
) -> dict[str, Any]:
    """Measure a model, and return what `avlearn evaluate --json` prints.

    If the data is split, only its test clips are used. Clips that the model was taught, and copies of them, are left
    out and counted.

    Args:
        model: A model, a detector, or the file of either.
        data: A folder with a subfolder for each class, a folder with a `clips.csv`, or a clip table.
        against: Another model, to compare with on the clips of the classes that both know.
        events: Whether to take the table's rows as all the events in their videos, and score those that `events` finds.
        threshold: As for `predict` and `events`.
        page: An `.html` file to write the figures to, with frames of the worst mistakes.
        method: For the file of a model of your own method, its code, as `file.py:Class` or `module:Class`.
        device: `auto`, `cpu` or `cuda`.
        threads: How many cores to use. The default is all of them.
        weights_dir: A folder that is searched for the backbones' weights before anything is downloaded.

    Raises:
        UserError: If the model, the data or an option is wrong. The message says what to change.
    """
    if events and against is not None:
        raise UserError("Two models are compared on clips. For events, evaluate each by itself.")
    if page is not None:
        check_output(Path(page), ".html")
    compute, threshold = Compute.of_command(device, weights_dir), checked_threshold(threshold)
    models = [ready(each, method) for each in (model, against) if each is not None]
    sources: dict[str, Source] = {}
    with CachedExtraction(compute, threads) as extraction:
        if events:
            figures = score_events(models[0], Path(data).expanduser(), threshold, extraction)
        else:
            figures, sources = score_clips(models, Path(data).expanduser(), threshold, extraction)
    names = {
        key: os.fspath(each) if isinstance(each, str | os.PathLike) else default
        for key, each, default in (("model", model, "the model"), ("against", against, "the other model"))
        if each is not None
    }
    document: dict[str, Any] = plain({"format": 1, **names, "data": os.fspath(data), **figures}, 4)
    if page is not None:
        from avlearn.report.page.evaluation import write_page

        write_page(Path(page), document, sources, threads)
    return document
