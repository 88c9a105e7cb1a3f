"""Learn the classes in class folders or in a clip table."""

from argparse import ArgumentParser
from functools import partial
from typing import Any

import avlearn
from avlearn.cli.options import add_compute, positive, yaml_value
from avlearn.startup import lasting_objects


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DATA", help="a folder with a subfolder for each class, or a clip table")
    parser.add_argument("-o", "--output", required=True, metavar="MODEL", help="the model file to write")
    parser.add_argument("--from", dest="start_from", metavar="OLD_MODEL", help="add to this model; may equal MODEL")
    parser.add_argument("--overwrite", action="store_true", help="replace MODEL if it exists")
    parser.add_argument("--method", help="ridge (default), one with exemplars, such as had, or your own file.py:Class")
    parser.add_argument(
        "--features",
        type=partial(yaml_value, "features"),
        help="light (default), strong, paper, or '{image: MODEL, audio: MODEL}'",
    )
    parser.add_argument(
        "--settings",
        type=partial(yaml_value, "settings"),
        metavar="YAML",
        help="the method's settings, such as '{epochs: 20}'",
    )
    parser.add_argument("--memory", type=positive, help="exemplars in all (default: 10 a class)")
    parser.add_argument("--seed", type=int)
    add_compute(parser)


def run(**options: Any) -> int:
    with lasting_objects():
        learn = avlearn.learn
    learn(**options)
    return 0
