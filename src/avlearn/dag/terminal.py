"""What the user reads when a run ends."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from avlearn.errors import UserError
from avlearn.store import paths

T = TypeVar("T")


def explained(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Wrap a rule's function so that a user's mistake ends the run with its message, not a traceback."""

    def call(wildcards: Any) -> T:
        try:
            return function(wildcards)
        except UserError as error:
            # After the checkpoint, Snakemake takes an exit for an interrupt and drops its message.
            print(f"avlearn: {error}", file=sys.stderr)
            sys.exit(1)

    return call


def _written_since(pattern: str, since: float) -> list[Path]:
    return [path for path in sorted(Path().glob(pattern)) if path.stat().st_mtime >= since]


def print_tables(since: float) -> None:
    for table in (
        table
        for name in ("*phase", "*_methods", "*_distillation", "*_detection")
        for table in _written_since(f"results/tables/{name}.md", since)
    ):
        print(f"\n{table.read_text(encoding='utf-8')}")


def print_report(since: float) -> None:
    for page in _written_since(str(paths.REPORT), since):
        print(f"The report is {page.absolute()}")


def print_errors(since: float) -> None:
    """Repeat failed jobs' messages, which Snakemake's own report has pushed off the screen."""
    texts = (log.read_text(encoding="utf-8") for log in _written_since("logs/**/*.log", since))
    for message in dict.fromkeys(f"\n{text}".partition("\nERROR ")[2] for text in texts):
        if message:
            print(f"\navlearn: {message}", file=sys.stderr)
