"""Shows on standard error that long scoring is going on: in place on a terminal, otherwise in a line now and then."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
_SECONDS_BETWEEN_UPDATES, _SECONDS_BETWEEN_LINES = 0.5, 10.0


class ScoringProgress:
    def __init__(self) -> None:
        self._on_terminal = sys.stderr.isatty()
        self._pause = _SECONDS_BETWEEN_UPDATES if self._on_terminal else _SECONDS_BETWEEN_LINES
        self._due = time.monotonic() + self._pause
        self._episodes, self._files, self._shown = 0, "", ""

    def on_file(self, done: int, total: int) -> None:
        self._files = f" Reading file {done + 1:,} of {total:,}." if total > 1 else ""
        self._show()

    def count(self, episodes: Iterable[T]) -> Iterator[T]:
        try:
            for episode in episodes:
                yield episode
                self._episodes += 1
                self._show()
        finally:
            if self._shown:
                self._overwrite("")

    def _show(self) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self._pause
            text = f"Episodes read: {self._episodes:,}.{self._files}"
            (self._overwrite if self._on_terminal else logging.getLogger("misstep").info)(text)

    def _overwrite(self, text: str) -> None:
        """The cursor goes back to the line's start, so that a notice is written over the count."""
        print(text.ljust(len(self._shown)), end="\r", file=sys.stderr, flush=True)
        self._shown = text
