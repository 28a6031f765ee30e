"""Reads a run file, even while another process is writing it."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from misstep.agents.lm.factors import Factors
from misstep.core.diagnosis import LOGS, DiagnosedEpisode
from misstep.core.logged_episode import UnreadEpisode
from misstep.core.protocols import AnyWorld, Moves
from misstep.core.row import Row
from misstep.core.scorer import RULES
from misstep.errors import InputError, check_choice, missing_extra
from misstep.io.lines import PathLike
from misstep.store.calls import Call, read_calls
from misstep.store.code_changes import ACCEPTED
from misstep.store.episodes import EPISODE_RECORDS, StoredRecord, moves_from_text, parse_world, world_as_seen
from misstep.store.logs import unpack_log
from misstep.store.migrations import migrated_copy
from misstep.store.missing import never_begun, read_unread, unread_places
from misstep.store.opening import Damaged, check_for_damage, connect, format_of, store_errors
from misstep.store.rows import RowMaker, StoredCondition, read_conditions
from misstep.store.schema import FORMAT_VERSION, NOT_A_PROBE, column, read_settings
from misstep.store.steps import log_step_rows, need_rows, step_rows

if TYPE_CHECKING:
    import pandas

# Episodes are read a page at a time, because an open query would keep the writer from storing a paid call.
_PAGE = f"""{EPISODE_RECORDS}
WHERE (probe, world, repeat, condition) > (?, ?, ?, ?) AND probe <= ? ORDER BY probe, world, repeat, condition LIMIT 200
"""


@dataclass(frozen=True)
class StoredEpisode:
    """One episode of a run file: its `row`, and methods that read its world, its model calls or its log."""

    row: Row
    condition: StoredCondition
    _run: "Run"
    _record: StoredRecord

    @property
    def moves(self) -> Moves:
        return moves_from_text(self._record.moves)

    @property
    def movers(self) -> str:
        return self._record.movers

    @property
    def factors(self) -> Factors | None:
        return None if self.condition.factors is None else Factors(**self.condition.factors)

    def world(self) -> AnyWorld:
        """Returns the world as the agent saw it, with the same task names and the stored scenes."""
        if self.row["env"] == LOGS:
            raise InputError("an episode that was diagnosed from a log has no world. Use its `diagnosed()`.")
        with self._run.opened() as connection:
            return world_as_seen(connection, self._record, self.condition.columns["names"])

    def diagnosed(self) -> DiagnosedEpisode:
        """Returns the logged episode with its diagnosis. It is read from the file on each call."""
        if self.row["env"] != LOGS:
            raise InputError("this episode was judged on a map, and has no diagnosis. Use its `world()`.")
        with self._run.opened() as connection:
            [(body,)] = connection.execute("SELECT body FROM logs WHERE episode = ?", (self._record.key,))
        diagnosed = unpack_log(body, json.loads(self._record.scores or "{}"))
        diagnosed.episode.agent = self.condition.agent  # it may have been renamed
        return diagnosed

    def calls(self) -> list[Call]:
        if self.condition.factors is None:
            return []
        with self._run.opened() as connection:
            return read_calls(connection, self._record.key)


class Run:
    """A run file, opened for reading. Its rows come in a fixed order, whatever order the episodes finished in.

    Parameters
    ----------
    path
        A file that `run`, `probe` or `score` wrote. Reading never changes it.

    Examples
    --------
    >>> successes = sum(row["success"] for row in misstep.Run("run.db").rows())
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        with _opened(self.path) as connection:
            self.format = format_of(connection)
            try:
                self.settings: Row = read_settings(connection)
            except (TypeError, ValueError):
                raise Damaged(self.path, "its settings cannot be read") from None
        self._checked = False
        self._copies: dict[tuple[int, int], Path] = {}

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def rows(self, *, rules: str | None = None) -> Iterator[Row]:
        """Yields one row for each episode, and then the `missing_rows`. `rules` scores the moves under other rules."""
        return self._rows(self.episodes(rules=rules), rules)

    def missing_rows(self, *, rules: str | None = None) -> Iterator[Row]:
        """Yields an interrupted row for each episode that never began, or whose log is unread but names its task."""
        with self.opened() as connection:
            rows = RowMaker(connection, rules or self.settings.get("rules", "released"), self.settings)
            for place in (*never_begun(connection), *unread_places(connection)):
                yield rows.missing_row(*place)

    def unread(self) -> list[UnreadEpisode]:
        """Returns the episodes and files that `score` could not read, each with the cause."""
        with self.opened() as connection:
            return read_unread(connection)

    def need_rows(self) -> Iterator[Row]:
        """Yields one row for each need of each diagnosed episode, with its status, its steps and its nearest miss."""
        return (need for episode in self.episodes() for need in need_rows(episode.row))

    def probe_rows(self) -> Iterator[Row]:
        """Yields one row for each agent's answer to a probe."""
        return (episode.row for episode in self.episodes(probes=True))

    def step_rows(self, *, rules: str | None = None) -> Iterator[Row]:
        """Yields one row for each step: its verdict and any model reply, or for a log its call and result."""
        for episode in self.episodes(rules=rules):
            if episode.row["env"] == LOGS:
                yield from log_step_rows(episode.row, episode.diagnosed())
            else:
                yield from step_rows(episode.row, episode.world(), episode.calls())

    def frame(self, *, steps: bool = False, rules: str | None = None) -> "pandas.DataFrame":
        """Returns the episode rows as a pandas data frame, or with `steps` the step rows. `rules` is as for `rows`."""
        try:
            import pandas
        except ImportError:
            raise missing_extra("frames", "A data frame") from None
        return pandas.DataFrame(self.step_rows(rules=rules) if steps else self.rows(rules=rules))

    def accepted_changes(self) -> list[Row]:
        """Returns one row for each change of code that the user accepted: what changed, when, and the reason."""
        with self.opened() as connection:
            conditions = read_conditions(connection).values()
        return [{"condition": one.name, **change} for one in conditions for change in one.notes.get(ACCEPTED, ())]

    def worlds(self) -> Iterator[AnyWorld]:
        """Yields the stored worlds, with their own task names. A file of diagnosed logs has none."""
        if self.settings.get("env") == LOGS:
            return
        with self.opened() as connection:
            yield from map(parse_world, column(connection, "SELECT body FROM worlds ORDER BY key"))

    def episodes(self, *, rules: str | None = None, probes: bool = False) -> Iterator[StoredEpisode]:
        """Yields the episodes that began, or with `probes` the answers to probes. `rules` is as for `rows`."""
        if rules is not None:
            check_choice("rules", rules, RULES)
        return self._episodes(rules or self.settings.get("rules", "released"), probes)

    @contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        """Opens the database, for misstep's own use. The first call checks the whole file for damage."""
        with _opened(self.path) as connection:
            if not self._checked:
                check_for_damage(connection, self.path)
                self._checked = True
            if format_of(connection) == FORMAT_VERSION:
                yield connection
                return
            status = self.path.stat()
            if (state := (status.st_mtime_ns, status.st_size)) not in self._copies:  # an earlier release can be writing
                self._copies[state] = migrated_copy(connection, self.path, self)
        with _opened(self._copies[state]) as connection:
            yield connection

    def _rows(self, episodes: Iterator[StoredEpisode], rules: str | None) -> Iterator[Row]:
        """Gives each episode one row, even if a writer starts it after the missing rows were read."""
        place = itemgetter("condition", "world_id", "repeat")
        unseen = {place(row): row for row in self.missing_rows(rules=rules)}
        for episode in episodes:
            unseen.pop(place(episode.row), None)
            yield episode.row
        yield from unseen.values()

    def _episodes(self, rules: str, probes: bool) -> Iterator[StoredEpisode]:
        with self.opened() as connection:
            rows = RowMaker(connection, rules, self.settings)
            after: Sequence[int] = (0 if probes else NOT_A_PROBE, 0, 0, 0)
            while page := connection.execute(_PAGE, (*after, 2**62 if probes else NOT_A_PROBE)).fetchall():
                for record in map(StoredRecord._make, page):
                    if record.probe == NOT_A_PROBE or record.scores:  # a probe's call is stored before its answer
                        yield StoredEpisode(rows.row(record), rows.condition(record.condition), self, record)
                after = page[-1][:4]


def stored_settings(path: PathLike) -> Row:
    """Returns a run file's settings, or none if it cannot be read. Opening it for writing then reports why."""
    with suppress(InputError):
        return Run(path).settings
    return {}


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(connect(path)) as connection, store_errors(path):
        yield connection
