"""Measure a model on labelled clips or events, or compare two models."""

import json
from argparse import ArgumentParser
from typing import Any

import avlearn
from avlearn.cli.options import add_compute, add_own_method, add_threshold
from avlearn.cli.output import show
from avlearn.phrases import printable
from avlearn.startup import lasting_objects


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("against", nargs="?", metavar="OTHER_MODEL", help="compare with this, such as an earlier copy")
    parser.add_argument("data", metavar="DATA", help="a folder of class folders, or a clip table")
    parser.add_argument("--events", action="store_true", help="score the events that it finds against the table's rows")
    parser.add_argument("--json", action="store_true", help="print one JSON object, not tables")
    parser.add_argument("--page", metavar="FILE.html", help="write a page, with frames of the worst mistakes")
    add_threshold(parser)
    add_own_method(parser)
    add_compute(parser)


def run(**options: Any) -> int:
    as_json = options.pop("json")
    with lasting_objects():
        from avlearn.report.evaluation import mistakes_table, sentences, tables

        evaluate = avlearn.evaluate
    document = evaluate(**options)
    if as_json:
        print(json.dumps(document))
        return 0
    show(sentences(document))
    for table in [*tables(document), mistakes_table(document)]:
        print(f"\n{table.terminal(printable)}" * bool(table.rows), end="")
    return 0
