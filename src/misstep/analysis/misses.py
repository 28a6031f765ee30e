"""Groups the needs that were not met, so that an engineer sees what to fix first."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any

from misstep.analysis.causes import OUTCOMES, outcome_of
from misstep.analysis.conditions import Row, value_of
from misstep.errors import InputError


@dataclass(frozen=True)
class Miss:
    """One kind of miss, with the number of episodes of each outcome that have it, and their tasks.

    For an expected call, `name` is the tool, and `kind` is "wrong_argument" (with the `argument`), "failed_call" or
    "missing_call". "unwanted_call" is a change that the reference does not list. For a file or any other need, `name`
    is the need's, and `kind` is its status: "never_found", "not_used" or "not_met".
    """

    condition: Any
    kind: str
    name: str
    argument: str | None
    failed: int
    succeeded: int
    unknown: int
    tasks: tuple[Any, ...]

    def row(self) -> dict[str, Any]:
        return asdict(self) | {"tasks": list(self.tasks)}


def records_in(row: Row, field: str) -> list[Any]:
    """A row's list of records. A CSV export holds it as JSON, and a data frame as an array."""
    records = row.get(field)
    try:
        return [] if records is None else list(json.loads(records) if isinstance(records, str) else records)
    except (ValueError, TypeError):
        raise InputError(f"the field {field!r} must hold a list of records. Pass the run file itself.") from None


def _misses(row: Row) -> Iterator[tuple[str, str, str | None]]:
    near_steps = set()
    for need in records_in(row, "need_readings"):
        if need["status"] == "met":
            continue
        tool, nearest = need.get("tool"), need.get("nearest_miss")
        if not tool:
            yield need["status"], need["name"], None
        elif not nearest or nearest["tool"] != tool:
            yield "missing_call", tool, None
        else:
            near_steps.add(nearest["step"])
            yield from (("wrong_argument", tool, one["argument"]) for one in nearest["differences"])
            if not len(nearest["differences"]):
                yield "failed_call", tool, None
    for action in records_in(row, "unwanted_actions"):
        if action["step"] not in near_steps:  # a call with a wrong argument is one mistake, and not two
            yield "unwanted_call", action["tool"] or "", None


def group_misses(rows: Iterable[Row], by: str = "condition") -> list[Miss]:
    """For each level of `by` in turn, its misses, with those that the most failures have first."""
    levels: dict[Any, dict[tuple[str, str, str | None], list[Row]]] = {}
    for row in rows:
        groups = levels.setdefault(value_of(row, by), {})
        for key in dict.fromkeys(_misses(row)):
            groups.setdefault(key, []).append(row)
    found = []
    for level, groups in levels.items():
        own = []
        for key, episodes in groups.items():
            outcomes = Counter(map(outcome_of, episodes))
            failed, succeeded, unknown = (outcomes[outcome] for outcome in OUTCOMES)
            tasks = tuple(dict.fromkeys(row.get("world_id") for row in episodes))
            own.append(Miss(level, *key, failed, succeeded, unknown, tasks))
        found += sorted(own, key=lambda miss: (-miss.failed, -miss.unknown, miss.succeeded))
    return found
