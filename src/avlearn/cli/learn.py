"""Learn classes from their names, from class folders or a clip table, or from both."""

from argparse import ArgumentParser
from functools import partial
from pathlib import Path
from typing import Any

import avlearn
from avlearn.cli.options import add_compute, add_features, positive, yaml_value
from avlearn.errors import UserError
from avlearn.startup import lasting_objects


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", metavar="DATA", help="a folder of class folders, or a clip table")
    parser.add_argument(
        "--names", nargs="+", action="extend", default=[], metavar="NAME", help="classes that need no clips"
    )
    parser.add_argument(
        "--describe",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME TEXT", "TEXT"),
        help="a class, and sentences that are read in place of its name; may be repeated",
    )
    parser.add_argument("--background", nargs="+", metavar="VIDEO", help="footage in which no class happens")
    parser.add_argument("--take-back", nargs="+", metavar="VIDEO", help="clips that OLD_MODEL was taught wrongly")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    parser.add_argument("--from", dest="start_from", metavar="OLD_MODEL", help="add to this model; may equal MODEL")
    parser.add_argument("--overwrite", action="store_true", help="replace MODEL if it exists")
    parser.add_argument("--method", help="ridge (default), one with exemplars, such as had, or your own file.py:Class")
    add_features(parser)
    parser.add_argument(
        "--settings",
        type=partial(yaml_value, "settings"),
        metavar="YAML",
        help="the method's settings, such as '{epochs: 20}'",
    )
    parser.add_argument("--memory", type=positive, help="exemplars in all (default: 10 a class)")
    parser.add_argument("--seed", type=int)
    add_compute(parser)


def run(names: list[str], describe: list[list[str]], **options: Any) -> int:
    described: dict[str, list[str]] = {name: [] for name in names}
    for name, *texts in describe:
        if not texts:
            raise UserError(f'--describe takes a name and then a description, as in: --describe "{name}" "a red car"')
        described.setdefault(name, []).extend(texts)
    # --names takes every word after it, and a class called after the user's folder would be a silent mistake.
    if options["folder"] is None and len(names) > 1 and _holds_classes(Path(names[-1])):
        raise UserError(f"'{names[-1]}' is read as a name. To teach the clips that are there, put it before --names.")
    with lasting_objects():
        learn = avlearn.learn
    learn(names=described, **options)
    return 0


def _holds_classes(path: Path) -> bool:
    """Whether it is a table or has folders in it. A folder of only videos may well be called after a class."""
    return path.is_file() or (path.is_dir() and any(each.is_dir() or each.suffix == ".csv" for each in path.iterdir()))
