"""The `avlearn` command. Each subcommand is a file, and imports what it needs only when it runs."""

import argparse
import logging
import os
import sys
import tempfile

from avlearn import __version__
from avlearn.cli import clean, edit, evaluate, events, init, inspect, learn, predict, search, status, verify
from avlearn.cli.output import FAILED, Printable
from avlearn.errors import UserError

COMMANDS = (init, inspect, learn, predict, search, evaluate, events, edit, status, verify, clean)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("avlearn", description="Video classifiers that keep learning new classes.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        name, summary = command.__name__.rpartition(".")[2], command.__doc__
        command.add_options(own := commands.add_parser(name, help=summary, description=summary))
        own.set_defaults(run=command.run)
    return parser


def main(arguments: list[str] | None = None) -> int:
    options = vars(_parser().parse_args(arguments))
    run, log = options.pop("run"), logging.getLogger("avlearn")
    (to_terminal := logging.StreamHandler()).setFormatter(Printable())
    log.handlers, log.propagate = [to_terminal], False
    log.setLevel(logging.INFO)
    try:
        if (wanted := os.environ.get("TMPDIR")) and os.path.abspath(wanted) != (used := tempfile.gettempdir()):  # noqa: PTH100
            log.warning("TMPDIR is %s, which cannot be written. Using %s instead.", wanted, used)
        return int(run(**options))
    except BrokenPipeError:  # as with `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (UserError, OSError) as error:
        log.error("avlearn: %s", error)
        return FAILED
    except KeyboardInterrupt:
        return 130
