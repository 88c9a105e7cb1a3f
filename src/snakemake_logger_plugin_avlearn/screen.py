"""Writing lines around one live progress display or, without a terminal, plain lines alone."""

import sys
import time
from typing import Any

from tqdm import tqdm

from avlearn.phrases import printable

PLAIN_PROGRESS_SECONDS = 300


class Screen:
    def __init__(self, is_quiet: bool) -> None:
        self._is_quiet, self._is_live = is_quiet, sys.stderr.isatty() and not is_quiet
        self._bar: Any = None
        self._said_at, self._complaints = time.monotonic(), list[str]()  # those that nothing has followed

    def _write(self, text: str) -> None:
        tqdm.write("\n".join(map(printable, text.splitlines())), sys.stderr)
        self._said_at = time.monotonic()

    def say(self, text: str, indent: bool = False) -> None:
        if not self._is_quiet:
            self._write("  " * indent + text.replace("\n", "\n" + "  " * indent))
            self._complaints.clear()

    def show_progress(self, done: int, total: int | None, text: str) -> None:
        if not text:
            return
        step = f"Step {min(done + 1, total)} of {total}" if total else f"Step {done + 1}"
        if self._is_live:
            if self._bar is None:
                self._bar = tqdm(total=1, bar_format=" ", leave=False, dynamic_ncols=True)
            self._bar.n, self._bar.bar_format = done / total if total else 0, step + " |{bar:12}| {desc}"
            self._bar.set_description_str(printable(text))
        elif time.monotonic() - self._said_at > PLAIN_PROGRESS_SECONDS:
            self.say(f"{step}. {text}", indent=True)

    def end_progress(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None

    def show_result(self, text: str) -> None:
        self.end_progress()
        print("\n".join(map(printable, text.split("\n"))), flush=True)

    def complain(self, text: str) -> None:
        if text not in self._complaints:
            self._write(text)
            self._complaints.append(text)

    def complain_last(self, texts: list[str]) -> None:
        """Repeat what later lines have pushed up the screen."""
        for text in texts:
            self.complain(text)
