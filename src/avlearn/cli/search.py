"""Find the moments in videos that fit a description, or that are like a clip."""

import json
from argparse import ArgumentParser
from typing import Any

import avlearn
from avlearn.cli.options import add_compute, add_features, positive
from avlearn.cli.output import show
from avlearn.errors import UserError
from avlearn.startup import lasting_objects


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("words", nargs="?", metavar="WORDS", help="what to look for, in quotes; left out with --like")
    parser.add_argument("videos", nargs="+", metavar="FOLDER", help="folders of videos, videos, or tables")
    parser.add_argument("--like", action="append", metavar="CLIP", help="look for moments like this; may be repeated")
    parser.add_argument("--top", type=positive, default=10, help="how many hits to give (default: 10)")
    parser.add_argument("--json", action="store_true", help="print a JSON object a line, not a table")
    parser.add_argument("--table", metavar="FILE.csv", help="add the hits to this clip table, which `learn` takes")
    parser.add_argument("--label", help="the hits' label in the table (default: WORDS)")
    parser.add_argument("--page", metavar="FILE.html", help="write a page with frames of the hits")
    add_features(parser)
    add_compute(parser)


def run(words: str | None, videos: list[str], **options: Any) -> int:
    if options["like"] and words is not None:
        videos = [words, *videos]
        words = None
    if not options["like"] and words is None:
        raise UserError('Give words and then a folder, as in: avlearn search "a dog running" videos')
    as_json = options.pop("json")
    with lasting_objects():
        search = avlearn.search
    hits = search(words, videos, **options)
    if as_json:
        for hit in hits:
            span = {"start": round(hit.start, 3), "end": round(hit.end, 3)}
            print(json.dumps({"video": hit.video, **span, "score": round(hit.score, 6)}))
    else:
        show([f"{'score':>6} {'start':>7} {'end':>7}  video"])
        show(f"{hit.score:6.3f} {hit.start:7.1f} {hit.end:7.1f}  {hit.video}" for hit in hits)
    return 0
