"""What the Snakefile tells the user. It goes through the workflow's display, if the profile has chosen that."""

import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from avlearn.errors import UserError
from avlearn.progress import DISPLAY

TABLES = ("*phase", "*phase_folds", "*_methods", "*_distillation", "*_detection")


def say(text: str, kind: Literal["note", "result", "error"] = "note") -> None:
    if kind == "note" or DISPLAY in os.environ:
        logging.getLogger("snakemake.logging").info(text, extra={"avlearn": kind})
    else:
        print(text, file=sys.stdout if kind == "result" else sys.stderr)


def explained[T](function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Wrap a rule's function so that a user's mistake ends the run with its message, not a traceback."""

    def call(wildcards: Any) -> T:
        try:
            return function(wildcards)
        except UserError as error:
            # After the checkpoint, Snakemake takes an exit for an interrupt and drops its message.
            say(f"avlearn: {error}", "error")
            sys.exit(1)

    return call


def _written_since(pattern: str, since: float) -> list[Path]:
    return [path for path in sorted(Path().glob(pattern)) if path.stat().st_mtime >= since]


def say_results(since: float) -> None:
    tables = [table for name in TABLES for table in _written_since(f"results/tables/{name}.md", since)]
    if len(tables) != 1:  # beside a lone table, it would only repeat that
        tables += _written_since("results/tables/comparison.md", since)
    parts = [table.read_text(encoding="utf-8").rstrip() for table in tables]
    if pages := _written_since("results/report.html", since):
        parts.append(f"The report is {pages[0].absolute()}")
    elif tables:
        parts.append(f"The results are in {Path('results').absolute()}. For the report, ask for results/report.html.")
    say("".join(f"\n{part}\n" for part in parts).rstrip() or "Done.", "result")


def error_in(log: Path) -> str:
    """The message with which a job ended, if it left one."""
    text = log.read_text(encoding="utf-8", errors="replace") if log.is_file() else ""
    return f"\n{text}".partition("\nERROR ")[2]


def repeat_errors(since: float) -> None:
    """Without the display, Snakemake's own report pushes failed jobs' messages off the screen."""
    logs = [] if DISPLAY in os.environ else _written_since("logs/**/*.log", since)
    for message in filter(None, dict.fromkeys(map(error_in, logs))):
        say(f"\navlearn: {message}", "error")
