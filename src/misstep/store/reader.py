"""Reads a run file, also while it is being written."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from misstep.agents.lm.factors import Factors
from misstep.core.diagnosis import LOGS, DiagnosedEpisode
from misstep.core.logged_episode import UnreadEpisode
from misstep.core.protocols import Moves, World
from misstep.core.row import Row as Row
from misstep.core.scorer import RULES
from misstep.envs.scenes.world import SceneWorld
from misstep.envs.selection import named
from misstep.envs.world_files import any_world_from_json
from misstep.errors import InputError, check_choice, missing_extra
from misstep.io.lines import PathLike
from misstep.store.calls import Call, read_calls
from misstep.store.code_changes import accepted_changes
from misstep.store.episodes import NO_BUDGET, Playback, moves_from_text, read_scenes
from misstep.store.logs import unpack_log
from misstep.store.migrations import MigratedCopy
from misstep.store.missing import never_begun, read_unread, unread_places
from misstep.store.opening import Damaged, check_whole, connect, format_of, store_errors
from misstep.store.rows import Record, RowMaker, StoredCondition, read_conditions
from misstep.store.schema import NOT_A_PROBE
from misstep.store.steps import log_step_rows, need_rows, step_rows

if TYPE_CHECKING:
    import pandas

# A page at a time, since an open query would hold a lock that keeps the writer from storing a paid call.
_PAGE = """
SELECT probe, world, repeat, condition, key, budget, ending, scorer, moves, movers, scores, fields
FROM episodes LEFT JOIN episode_fields ON episode = key
WHERE (probe, world, repeat, condition) > (?, ?, ?, ?) AND probe <= ? ORDER BY probe, world, repeat, condition LIMIT 200
"""


@dataclass(frozen=True)
class StoredEpisode:
    """An episode's row, with all that is needed to play it back or to show its log."""

    row: Row
    condition: StoredCondition
    _run: "Run"
    _record: Record

    @property
    def moves(self) -> Moves:
        return moves_from_text(self._record.moves)

    @property
    def movers(self) -> str:
        return self._record.movers

    @property
    def factors(self) -> Factors | None:
        return None if self.condition.factors is None else Factors(**self.condition.factors)

    def world(self) -> World:
        """The world as the agent saw it: under its names, and answering with the stored scenes."""
        if self.row["env"] == LOGS:
            raise InputError("an episode that was diagnosed from a log has no world. Use its `diagnosed()`.")
        with self._run.opened() as connection:
            return _world_as_seen(connection, self._record, self.condition)

    def diagnosed(self) -> DiagnosedEpisode:
        """The logged episode with its diagnosis. It is read from the file on each call."""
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
    """A run file. Rows come in a fixed order, whatever order the episodes finished in."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        with _opened(self.path) as connection:
            stored = connection.execute("SELECT name, value FROM settings").fetchall()
            self.format = format_of(connection)
        try:
            self.settings: Row = {name: json.loads(value) for name, value in stored}
        except (TypeError, ValueError):
            raise Damaged(self.path, "its settings cannot be read") from None
        self._checked = False
        self._migrated = MigratedCopy(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def rows(self, *, rules: str | None = None) -> Iterator[Row]:
        """One row an episode, ending with the `missing_rows`. `rules` scores the moves again under other rules."""
        return self._rows(self.episodes(rules=rules), rules)

    def missing_rows(self, *, rules: str | None = None) -> Iterator[Row]:
        """An interrupted row for each planned episode that never began, and each unread one whose task is known."""
        with self.opened() as connection:
            rows = RowMaker(connection, rules or self.settings.get("rules", "released"), self.settings)
            for place in (*never_begun(connection), *unread_places(connection)):
                yield rows.missing_row(*place)

    def unread(self) -> list[UnreadEpisode]:
        """The episodes and files that `score` could not read, each with the cause."""
        with self.opened() as connection:
            return read_unread(connection)

    def need_rows(self) -> Iterator[Row]:
        """One row for each need of each diagnosed episode, with its status, its steps and its nearest miss."""
        return (need for episode in self.episodes() for need in need_rows(episode.row))

    def probe_rows(self) -> Iterator[Row]:
        """One row for each agent's answer to a probe."""
        return (episode.row for episode in self.episodes(probes=True))

    def step_rows(self, *, rules: str | None = None) -> Iterator[Row]:
        """One row a step: its verdict and any model reply, or for a diagnosed log its call and result."""
        for episode in self.episodes(rules=rules):
            if episode.row["env"] == LOGS:
                yield from log_step_rows(episode.row, episode.diagnosed())
            else:
                yield from step_rows(episode.row, episode.world(), episode.calls())

    def frame(self, *, steps: bool = False, rules: str | None = None) -> "pandas.DataFrame":
        """The episode rows, or the step rows, as a pandas data frame."""
        try:
            import pandas
        except ImportError:
            raise missing_extra("frames", "A data frame") from None
        return pandas.DataFrame(self.step_rows(rules=rules) if steps else self.rows(rules=rules))

    def accepted_changes(self) -> list[Row]:
        """One row for each change of code that was accepted into a condition: what changed, when, and the reason."""
        with self.opened() as connection:
            conditions = read_conditions(connection).values()
        return [{"condition": one.name, **change} for one in conditions for change in accepted_changes(one.notes)]

    def worlds(self) -> Iterator[World]:
        """The stored worlds, under their own names. The tasks of diagnosed logs have none."""
        if self.settings.get("env") == LOGS:
            return
        with self.opened() as connection:
            for (key,) in connection.execute("SELECT key FROM worlds ORDER BY key").fetchall():
                yield _load_world(connection, key)

    def episodes(self, *, rules: str | None = None, probes: bool = False) -> Iterator[StoredEpisode]:
        """The episodes that began, or with `probes` the answers to probes."""
        if rules is not None:
            check_choice("rules", rules, RULES)
        return self._episodes(rules or self.settings.get("rules", "released"), probes)

    @contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        """For the store's own use. The first time, the whole file is checked for damage."""
        with _opened(self.path) as connection:
            if not self._checked:
                check_whole(connection, self.path)
                self._checked = True
            if (copy := self._migrated.file_for(connection)) is None:
                yield connection
                return
        with _opened(copy) as connection:
            yield connection

    def _rows(self, episodes: Iterator[StoredEpisode], rules: str | None) -> Iterator[Row]:
        """While the file is being written, an episode can end between the two readings. It still has one row."""
        missing = self.missing_rows(rules=rules)
        unseen = {(row["condition"], row["world_id"], row["repeat"]): row for row in missing}
        for episode in episodes:
            row = episode.row
            unseen.pop((row["condition"], row["world_id"], row["repeat"]), None)
            yield row
        yield from unseen.values()

    def _episodes(self, rules: str, probes: bool) -> Iterator[StoredEpisode]:
        with self.opened() as connection:
            rows = RowMaker(connection, rules, self.settings)
            after: Sequence[int] = (0 if probes else NOT_A_PROBE, 0, 0, 0)
            while page := connection.execute(_PAGE, (*after, 2**62 if probes else NOT_A_PROBE)).fetchall():
                for record in map(Record._make, page):
                    if record.probe != NOT_A_PROBE and record.scores is None:
                        continue  # its call is stored, and its answer is about to be
                    condition = rows.condition(record.condition)
                    row = rows.row(record, partial(_score_again, connection, record, condition, rules))
                    yield StoredEpisode(row, condition, self, record)
                after = page[-1][:4]


def stored_settings(path: PathLike) -> Row:
    """Empty for a new file. Opening the store reports any other trouble."""
    try:
        return Run(path).settings
    except InputError:
        return {}


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(connect(path)) as connection, store_errors(path):
        yield connection


def _load_world(connection: sqlite3.Connection, key: int) -> World:
    return _parse_world(connection.execute("SELECT body FROM worlds WHERE key = ?", (key,)).fetchall()[0][0])


@lru_cache(maxsize=8)
def _parse_world(body: str) -> World:
    return any_world_from_json(json.loads(body))


def _world_as_seen(connection: sqlite3.Connection, record: Record, condition: StoredCondition) -> World:
    world = named(_load_world(connection, record.world), condition.columns["names"])
    return world.recorded(read_scenes(connection, record.key)) if isinstance(world, SceneWorld) else world


def _score_again(connection: sqlite3.Connection, record: Record, condition: StoredCondition, rules: str) -> Row:
    world, budget = _world_as_seen(connection, record, condition), None if record.budget == NO_BUDGET else record.budget
    return Playback(world, moves_from_text(record.moves), record.movers, budget, rules).scores(record.ending)
