"""Logs with one step in each row or line: groups the steps into episodes, and finds the outcome of each."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from misstep.errors import InputError
from misstep.io.csv_text import Cells
from misstep.io.json_stream import Record
from misstep.io.lines import at
from misstep.logs import names
from misstep.logs.fields import Fields
from misstep.logs.values import word

_PARTS_OF_AN_ID = ("run", "session", "conversation", "trace_id", *names.RUN, "agent")
_LISTS = ("messages", "trajectory", "conversation", "conversations", "history", "transcript")
_CALL = (*names.TOOL, *names.ACTION)
_OF_A_CALL = re.compile(r"(?:tool|function)?[-_. ]?(?:call|use|action|start|assistant)")
_OF_A_RESULT = re.compile(r"(?:tool|function)?[-_. ]?(?:result|response|observation|output|end|tool)")
_KNOWN = {*_CALL, *names.ARGUMENTS, *names.RESULT, *names.EPISODE, *_PARTS_OF_AN_ID, *names.ORDER, "input", "response"}
_KNOWN |= {"observation_before"}
_OF_AN_EPISODE = (*names.TASK_ID, *names.TRIAL, *names.TASK, *names.OPENING, "agent", "ending", "patch", "final_answer")
Row = Mapping[str, Any]
OUTCOMES = ("success", "resolved", "won", "reward")


def is_header(header: Sequence[str], fields: Fields) -> bool:
    columns = set(fields.rename_columns(dict.fromkeys(header, "")))
    has_steps = not columns.isdisjoint(_CALL) and len(_KNOWN & columns) > 1
    has_messages = not columns.isdisjoint(names.ROLE) and not columns.isdisjoint(names.TEXT)
    return has_steps or has_messages or (len(columns) > 1 and not columns.isdisjoint(_LISTS))


def episodes(table: Iterable[Cells], name: str, fields: Fields) -> Iterator[Record]:
    """Turns the rows of a table into records. Rows that are steps may be in any order, so they are grouped last."""
    steps = []
    for line, cells in table:
        cells = fields.rename_columns(cells)
        if cells.keys().isdisjoint(_CALL):
            yield Record(
                line, {key: cell for key, cell in cells.items() if cell or key in names.TEXT} | {"read_from": "a row"}
            )
        else:
            steps.append(Cells(line, cells))
    yield from _from_steps(steps, name)


def _from_steps(table: Iterable[Cells], name: str) -> Iterator[Record]:
    of_a_step = (*_CALL, *names.ARGUMENTS, *names.RESULT, "observation_before")
    rows = [row for row in table if any(map(row.by_name.get, of_a_step))]
    _check_rows_are_steps(rows, name)
    grouped = _by_episode(rows, name)
    grouped = {id: _in_order(own, name) for id, own in grouped.items()}
    of_calls = success_is_of_calls([[row.by_name for row in own] for own in grouped.values()])
    for id, own in grouped.items():
        steps: list[dict[str, Any]] = [dict(row.by_name) for row in own]
        record: dict[str, Any] = {key: step[key] for step in steps[::-1] for key in _OF_AN_EPISODE if step.get(key)}
        record |= {"id": id or None, "steps": steps, "read_from": "csv", "success": outcome_of(steps, of_calls)}
        for step in steps:
            if of_calls and names.truth(step["success"]) is False:
                step["failed"] = True
            if "response" in step and names.first(step, names.RESULT) is None:
                step["result"] = step.pop("response")
        yield Record(own[0].line, record)


def _check_rows_are_steps(rows: list[Cells], name: str) -> None:
    for column in ("type", "event", "event_type", "kind", "role"):
        kinds = {row.by_name.get(column, "").lower() for row in rows}
        if any(map(_OF_A_CALL.fullmatch, kinds)) and any(map(_OF_A_RESULT.fullmatch, kinds)):
            raise InputError(f"{name}: by its column {column!r}, calls and results have rows of their own. Join them.")


def _by_episode(rows: list[Cells], name: str) -> dict[str, list[Cells]]:
    columns = rows[0].by_name if rows else {}
    keys = [key for key in names.EPISODE if key in columns][:1] or [key for key in _PARTS_OF_AN_ID if key in columns]
    if not keys and "id" in columns and len({row.by_name["id"] for row in rows}) < len(rows):  # else it numbers rows
        keys = ["id"]
    grouped: dict[str, list[Cells]] = {}
    id, spellings, ids = "", names.IdSpellings(), EpisodeIds()
    for row in rows:
        id = "/".join(filter(None, (row.by_name[key] for key in keys))) or id  # merged cells are saved as blanks
        with at(f"{name}, line {row.line}"):
            spellings.check(id)
        grouped.setdefault(ids.of(id, row.by_name), []).append(row)
    return grouped


def _in_order(rows: list[Cells], name: str) -> list[Cells]:
    try:
        numbers = [float(names.first(row.by_name, names.ORDER)) for row in rows]
    except (TypeError, ValueError):
        return rows
    if numbers != sorted(numbers) and len(set(numbers)) < len(numbers):
        line = next(
            row.line for row, now, before in zip(rows[1:], numbers[1:], numbers, strict=False) if not now >= before
        )
        raise InputError(f"{name}, line {line}: the step numbers start again. Add an 'episode' column.")
    return [row for _, row in sorted(zip(numbers, rows, strict=True), key=lambda pair: pair[0])]


class EpisodeIds:
    """Makes episode ids unique. If another task, trial or agent has used an id, its own names are put in front."""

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
    """Whether the column `success` is about each call. An episode's outcome is constant, or turns true at the end."""
    flags = [_flags(rows, "success") for rows in episodes]
    is_constant = all(len(set(own)) <= 1 for own in flags)
    if any(names.first(rows[0], names.TOOL) for rows in episodes if rows):
        is_always_true = all(map(all, flags)) and any(len(own) > 1 for own in flags)
        return is_always_true or not is_constant
    return not is_constant and any(any(own[:-1]) for own in flags)


def outcome_of(rows: Sequence[Row], of_calls: bool) -> object:
    """The last flag or reward in the first of the `OUTCOMES` columns that has any."""
    columns = (column for column in OUTCOMES if not (of_calls and column == "success"))
    values = (row.get(column) for column in columns for row in reversed(rows))
    return next((value for value in values if names.truth(value) is not None), None)


def _flags(rows: Sequence[Row], column: str) -> list[bool]:
    return [flag for row in rows if (flag := names.truth(row.get(column))) is not None]
