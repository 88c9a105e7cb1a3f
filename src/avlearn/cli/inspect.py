"""Look inside a store, a batch, a phase or a model."""

from argparse import ArgumentParser
from pathlib import Path

from avlearn.cli.output import show
from avlearn.phrases import printable


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("path", type=Path)
    parser.add_argument("--clip", metavar="ID", help="list this clip's neighbours, and draw it over time")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw a map of the clips; with --clip, that clip")


def run(path: Path, clip: str | None, plot: Path | None) -> int:
    from avlearn.inspection.command import inspect

    for part in inspect(path, clip, plot):
        if isinstance(part, str):
            show([part])
        elif part.rows or part.notes:
            print(part.terminal(printable), flush=True)
    return 0
