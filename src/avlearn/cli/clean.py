"""List the batches and runs that nothing uses, or what the cache holds."""

import contextlib
from argparse import ArgumentParser

from avlearn.cli.options import add_directory
from avlearn.cli.output import show


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="and remove them")
    parser.add_argument("--cache", action="store_true", help="the cache of learn and predict, not a working directory")
    add_directory(parser)


def run(yes: bool, cache: bool, directory: str) -> int:
    from avlearn.upkeep.clean import clean_cache, clean_directory

    with contextlib.chdir(directory):
        show(clean_cache(yes) if cache else clean_directory(yes))
    return 0
