"""Say which clips, backbones and runs are pending, and why."""

import contextlib
import logging
from argparse import ArgumentParser
from functools import partial
from typing import Any

from avlearn.cli.options import add_directory, yaml_value
from avlearn.cli.output import show
from avlearn.errors import UserError


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("datasets", nargs="*", metavar="DATASET", help="default: all that are configured or planned")
    parser.add_argument(
        "--config", type=partial(yaml_value, None), default={}, metavar="YAML", help="such as '{features: paper}'"
    )
    add_directory(parser)


def run(datasets: list[str], config: Any, directory: str) -> int:
    from avlearn.upkeep.status import status

    if not isinstance(config, dict):
        raise UserError("Write --config as YAML keys and values, such as '{features: paper}'.")
    logging.getLogger("avlearn").setLevel(logging.ERROR)
    with contextlib.chdir(directory):
        show(status(datasets, config))
    return 0
