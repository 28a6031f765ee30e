"""For logs with a step in each row or line: which episode a step belongs to, and what the steps say of its outcome."""

from collections.abc import Mapping, Sequence
from typing import Any

from misstep.logs import names
from misstep.logs.values import word

Row = Mapping[str, Any]
OUTCOMES = ("success", "resolved", "won", "reward")


class EpisodeIds:
    """Tasks, trials and agents often number their episodes afresh, so an id that another used is extended."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[str | None, ...]] = {}
        self._latest: dict[str, tuple[str | None, ...]] = {}

    def of(self, id: str, row: Row) -> str:
        given = [word(names.first(row, keys)) for keys in (("agent",), names.TASK_ID, names.TRIAL, ("run_id",))]
        latest = self._latest.get(id, given)
        own = self._latest[id] = tuple(now or before for now, before in zip(given, latest, strict=True))
        known = self._first.get(id, own)
        first = self._first[id] = tuple(before or now for now, before in zip(own, known, strict=True))
        return id if own == first else "/".join(filter(None, (*own, id)))


def success_is_of_calls(episodes: Sequence[Sequence[Row]]) -> bool:
    """Whether `success` tells how each call went. As an outcome it never changes, or turns true only at the end."""
    flags = [_flags(rows, "success") for rows in episodes]
    is_constant = all(len(set(own)) <= 1 for own in flags)
    if any(names.first(rows[0], names.TOOL) for rows in episodes if rows):
        is_always_true = all(map(all, flags)) and any(len(own) > 1 for own in flags)
        return is_always_true or not is_constant
    return not is_constant and any(any(own[:-1]) for own in flags)


def outcome_of(rows: Sequence[Row], of_calls: bool) -> bool | None:
    """The last value of the first column that gives any."""
    columns = (_flags(rows, column) for column in OUTCOMES if not (of_calls and column == "success"))
    return next((flags[-1] for flags in columns if flags), None)


def _flags(rows: Sequence[Row], column: str) -> list[bool]:
    return [flag for row in rows if (flag := names.truth(row.get(column))) is not None]
