"""Rename, merge or remove a model's classes."""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from itertools import islice
from typing import Any

import avlearn
from avlearn.cli.options import add_compute, add_own_method
from avlearn.errors import UserError
from avlearn.startup import lasting_objects


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write; may equal MODEL")
    parser.add_argument("--rename", action="append", default=[], metavar="A=B", help="call class A by the label B")
    parser.add_argument("--merge", action="append", default=[], metavar="A,B=C", help="make classes A and B one, C")
    parser.add_argument("--remove", action="append", default=[], metavar="A", help="stop predicting class A")
    parser.add_argument("--clips", nargs="+", metavar="DATA", help="the removed classes' clips, to take them out too")
    parser.add_argument("--overwrite", action="store_true", help="replace the output if it is another file that exists")
    add_own_method(parser)
    add_compute(parser)


def _lists(text: str, classes: set[str]) -> Iterator[list[str]]:
    """Each way to read the text as classes with commas between them. A label may have commas of its own."""
    parts = text.split(",")
    for count in range(1, len(parts) + 1):
        if (first := ",".join(parts[:count]).strip()) in classes:
            rests = _lists(",".join(parts[count:]), classes) if count < len(parts) else [[]]
            yield from ([first, *rest] for rest in rests)


def parse_change(text: str, classes: set[str], is_merge: bool) -> tuple[list[str], str]:
    """The old labels and the new one. The model's classes settle which `=` and which commas divide them."""
    sides = [(text[:at], text[at + 1 :]) for at, character in enumerate(text) if character == "="]
    readings = ((own, new) for old, new in sides for own in _lists(old, classes) if (len(own) > 1) == is_merge)
    if len(found := list(islice(readings, 2))) > 1:
        raise UserError(f"'{text}' can be read in two ways. Make this change from Python, with avlearn.edit.")
    if not found and (not sides or (is_merge and "," not in sides[-1][0])):
        raise UserError(f"Write the change as {'A,B=C' if is_merge else 'A=B'}, and not as '{text}'.")
    old, new = sides[-1]  # if it names no classes, `edit` says which is unknown
    return found[0] if found else ([part.strip() for part in old.split(",")] if is_merge else [old], new)


def run(rename: list[str], merge: list[str], **options: Any) -> int:
    with lasting_objects():
        from avlearn.teaching.model_file import read_model

        edit = avlearn.edit
    classes = set(json.loads(read_model(options["model"], "classifier")[0])["description"]["classes"])
    renamed = {own[0]: new for own, new in (parse_change(text, classes, False) for text in rename)}
    merged = {new: own for own, new in (parse_change(text, classes, True) for text in merge)}
    if len(renamed) < len(rename) or len(merged) < len(merge):
        raise UserError("A class is named twice. Make one change to a class at a time.")
    edit(rename=renamed, merge=merged, **options)
    return 0
