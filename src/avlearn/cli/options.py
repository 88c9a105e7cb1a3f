"""Options and types that several commands have."""

import argparse
from functools import partial
from typing import Any

from avlearn.errors import UserError


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number above 0")
    return int(text)


def yaml_value(key: str | None, text: str) -> Any:
    from avlearn.config.file import parse_yaml

    try:
        return parse_yaml(text, f"'{text}'", key)
    except UserError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_directory(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-d", "--directory", default=".", help="the working directory")


def add_features(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--features",
        type=partial(yaml_value, "features"),
        help="balanced (default), light, strong, paper, or '{image: MODEL, audio: MODEL}'",
    )


def add_threshold(parser: argparse.ArgumentParser) -> None:
    meaning = "the least probability of a known class; raise it for fewer false alarms (default: 0.5, or a detector's)"
    parser.add_argument("--threshold", type=float, metavar="P", help=meaning)


def add_own_method(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--method", metavar="FILE.py:CLASS", help="for a model of your own method: its code")


def add_compute(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--threads", type=positive, help="default: all cores")
    parser.add_argument("--weights-dir", default="weights", help="searched before anything is downloaded")
