"""Printing, and exit statuses."""

import logging
from collections.abc import Iterable

from avlearn.phrases import printable

SOME_FAILED, FAILED = 1, 2


def show(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line), flush=True)


class Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return "\n".join(map(printable, record.getMessage().split("\n")))
