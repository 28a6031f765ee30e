"""Tells the user how a run is going: a progress bar on standard error, and warnings."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

_SECONDS_BETWEEN_LOG_LINES = 30
_log = logging.getLogger("misstep")


class Progress:
    """Counts the episodes that this command finishes. Without a terminal, it logs a line every 30 seconds."""

    def __init__(self, total: int, done: int = 0, update_bar: Callable[..., None] | None = None) -> None:
        self.new = 0
        self._total, self._done, self._update_bar = total, done, update_bar
        self._status = ""
        self._logged = time.monotonic()

    def advance(self, episodes: int = 1) -> None:
        self.new += episodes
        self._show()

    def status(self, text: str) -> None:
        """Sets the text beside the bar, such as the cost so far."""
        self._status = text
        self._show()

    def _show(self) -> None:
        done = self._done + self.new
        if self._update_bar:
            self._update_bar(completed=done, description=self._status)
        elif time.monotonic() - self._logged > _SECONDS_BETWEEN_LOG_LINES:
            self._logged = time.monotonic()
            _log.info(f"{done:,} of {self._total:,} done. {self._status}".strip())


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
        yield Progress(total, done, partial(bar.update, bar.add_task("", total=total, completed=done)))


class FailureLog:
    """Logs a run's failures without filling the screen: only the first few interruptions, and each warning once."""

    def __init__(self) -> None:
        self._left = 3
        self._said: set[str] = set()

    def warn_once(self, message: str, topic: str = "") -> None:
        """Logs a warning, unless one on the same topic, or else with the same text, was logged before."""
        if (topic := topic or message) not in self._said:
            self._said.add(topic)
            _log.warning("%s", message)

    def interrupted(self, failure: str) -> None:
        if self._left:
            self._left -= 1
            more = "" if self._left else " Further failures are not shown."
            _log.warning(f"{failure} The episode is interrupted, and left out of the rates.{more}")
