"""Label videos. Exits with 1 if some could not be read."""

import json
import sys
from argparse import ArgumentParser
from itertools import islice
from typing import TYPE_CHECKING, Any

import avlearn
from avlearn.cli.options import add_compute, add_own_method, add_threshold, positive
from avlearn.cli.output import SOME_FAILED, show
from avlearn.phrases import printable
from avlearn.startup import lasting_objects

if TYPE_CHECKING:
    from avlearn.teaching.prediction import Prediction


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("videos", nargs="+", metavar="VIDEO", help="videos, folders of frames or videos, or tables")
    parser.add_argument("--json", action="store_true", help="print a JSON object a line, not a table")
    parser.add_argument("--top", type=positive, help="how many labels to show (default: 3; with --json, all)")
    parser.add_argument("--window", type=float, metavar="SECONDS", help="label windows this long; 0 for whole videos")
    add_threshold(parser)
    add_own_method(parser)
    add_compute(parser)


def run(top: int | None, **options: Any) -> int:
    as_json, status = options.pop("json"), 0
    with lasting_objects():
        predict = avlearn.predict
    for number, prediction in enumerate(predict(**options)):
        if not (number or as_json):
            print(f"{'start':>7} {'end':>7}  {'video':<40}  labels", flush=True)
        if prediction.error:
            status = SOME_FAILED
            print(printable(f"avlearn: {prediction.video}: {prediction.error}"), file=sys.stderr)
        if as_json:
            print(_json_line(prediction, top), flush=True)
        elif not prediction.error:
            print(_table_row(prediction, top or 3), flush=True)
            show(_segment_rows(prediction))
    return status


def _json_line(prediction: "Prediction", top: int | None) -> str:
    scores = {label: round(probability, 6) for label, probability in islice(prediction.scores.items(), top)}
    line: dict[str, Any] = {"video": prediction.video, "label": prediction.label, "scores": scores}
    line |= {"unknown": prediction.unknown, "known": prediction.known and round(prediction.known, 6)}
    span = {"start": round(prediction.start, 3), "end": prediction.end and round(prediction.end, 3)}
    for key, spans in (("segments", prediction.segments), ("timeline", prediction.timeline)):
        if spans is not None:
            line[key] = [{name: round(value, 6) for name, value in each._asdict().items()} for each in spans]
    return json.dumps(line | span | ({"error": prediction.error} if prediction.error else {}))


def _table_row(prediction: "Prediction", top: int) -> str:
    labels = ", ".join(f"{label} {probability:.0%}" for label, probability in islice(prediction.scores.items(), top))
    labels += "; probably none of these" * bool(prediction.unknown)
    return printable(f"{prediction.start:7.1f} {prediction.end:7.1f}  {prediction.video:<40}  {labels}")


def _segment_rows(prediction: "Prediction") -> list[str]:
    """Where a detector found its label, if the video has several windows."""
    found = prediction.segments if prediction.segments and len(prediction.timeline or []) > 1 else []
    return [f"{start:7.1f} {end:7.1f}  {'':<40}  {prediction.label} {score:.0%}" for start, end, score in found]
