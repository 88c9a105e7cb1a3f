"""Find damaged stores and set them aside. Exits with 1 if there are any."""

import contextlib
from argparse import ArgumentParser

from avlearn.cli.options import add_directory
from avlearn.cli.output import SOME_FAILED, show


def add_options(parser: ArgumentParser) -> None:
    add_directory(parser)


def run(directory: str) -> int:
    from avlearn.upkeep.verify import verify

    with contextlib.chdir(directory):
        stores, problems = verify(threads=4)
    show([*problems, f"Stores read: {stores}. Problems: {len(problems)}."])
    return SOME_FAILED if problems else 0
