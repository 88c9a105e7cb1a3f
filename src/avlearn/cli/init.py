"""Write a working directory for the workflow."""

from argparse import ArgumentParser
from pathlib import Path

from avlearn.cli.output import show


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("--videos", type=Path, metavar="FOLDER", help="holds a folder for each class, or clips.csv")
    parser.add_argument("--positive", metavar="LABEL", help="detect this label, in place of learning classes in phases")


def run(folder: Path, videos: Path | None, positive: str | None) -> int:
    from avlearn.upkeep.init import init

    show(init(folder, videos, positive))
    return 0
