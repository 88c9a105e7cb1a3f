"""List when known classes happen in videos. Exits with 1 if some could not be read."""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import avlearn
from avlearn.cli.options import add_compute, add_own_method, add_threshold
from avlearn.cli.output import SOME_FAILED, show
from avlearn.errors import UserError
from avlearn.phrases import clock, printable
from avlearn.startup import lasting_objects

HEADER = f"{'start':>10} {'end':>10}  score  {'label':<24}  video"
FILES = {
    "table": (".csv", "write a clip table, which `learn` and `evaluate` take"),
    "vtt": (".vtt", "write one video's events as WebVTT subtitles"),
    "page": (".html", "write a page with a timeline that plays the videos"),
}


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("videos", nargs="+", metavar="VIDEO", help="videos, folders of frames or videos, or tables")
    parser.add_argument("--json", action="store_true", help="print a JSON object a line, not a table")
    for name, (suffix, meaning) in FILES.items():
        parser.add_argument(
            f"--{name}", *["--csv"] * (name == "table"), type=Path, metavar=f"FILE{suffix}", help=meaning
        )
    parser.add_argument("--overwrite", action="store_true", help="replace the table or the subtitles if they exist")
    parser.add_argument("--window", type=float, metavar="SECONDS", help="how much of the video each answer looks at")
    add_threshold(parser)
    add_own_method(parser)
    add_compute(parser)


def run(overwrite: bool, **options: Any) -> int:
    as_json, files = options.pop("json"), {name: file for name in FILES if (file := options.pop(name))}
    with lasting_objects():
        events = avlearn.events
    found = events(**options)
    for name, file in files.items():
        if file.suffix.lower() != FILES[name][0]:
            raise UserError(f"The file for --{name} should end in {FILES[name][0]}.")
        found.check(file, overwrite)
    count = 0
    for count, event in enumerate(found, 1):
        if as_json:
            span = {"start": round(event.start, 3), "end": round(event.end, 3), "score": round(event.score, 6)}
            print(json.dumps({"video": event.video, "label": event.label, **span}), flush=True)
        else:
            times = f"{clock(event.start):>10} {clock(event.end):>10}"
            show([HEADER] * (count == 1) + [f"{times}  {event.score:5.2f}  {event.label:<24}  {event.video}"])
    for file in files.values():
        found.save(file, overwrite)
    for video, error in found.errors.items():
        print(printable(f"avlearn: {video}: {error}"), file=sys.stderr)
    if not count:
        print("No events were found.", file=sys.stderr)
    return SOME_FAILED if found.errors else 0
