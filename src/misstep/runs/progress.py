"""The progress bar, on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import rich.progress

_SECONDS_BETWEEN_LOG_LINES = 30


class Progress:
    """Counts the episodes finished in this go. Without a terminal, it logs a line now and then."""

    def __init__(self, total: int, done: int = 0, bar: "rich.progress.Progress | None" = None) -> None:
        self.new = 0
        self._total, self._done, self._bar = total, done, bar
        self._status = ""
        self._logged = time.monotonic()
        if bar:
            self._task = bar.add_task("", total=total, completed=done)

    def advance(self, episodes: int = 1) -> None:
        self.new += episodes
        self._show()

    def status(self, text: str) -> None:
        """Words beside the bar, such as the cost so far."""
        self._status = text
        self._show()

    def _show(self) -> None:
        done = self._done + self.new
        if self._bar:
            self._bar.update(self._task, completed=done, description=self._status)
        elif time.monotonic() - self._logged > _SECONDS_BETWEEN_LOG_LINES:
            self._logged = time.monotonic()
            logging.getLogger("misstep").info(f"{done:,} of {self._total:,} done. {self._status}".strip())


@contextmanager
def show_progress(total: int, done: int, visible: bool) -> Iterator[Progress]:
    if not (visible and done < total and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
        yield Progress(total, done)
        return
    from rich import console, progress

    columns = (
        progress.BarColumn(bar_width=24),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    terminal = console.Console(stderr=True)
    with progress.Progress(
        *columns, console=terminal, transient=True, redirect_stdout=False, refresh_per_second=4
    ) as bar:
        yield Progress(total, done, bar)


class Troubles:
    """Says why the first few episodes were interrupted. A failure in every episode would fill the screen."""

    def __init__(self) -> None:
        self._left = 3

    def say(self, failure: str) -> None:
        if self._left:
            self._left -= 1
            more = "" if self._left else " Further failures are not shown."
            logging.getLogger("misstep").warning(
                f"{failure} The episode is interrupted, and left out of the rates.{more}"
            )
