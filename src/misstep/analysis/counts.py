"""Counts the diagnoses of logged episodes, with the successes beside the failures. It needs no NumPy."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from misstep.analysis.conditions import Row, value_of
from misstep.core.diagnosis import CAUSES
from misstep.core.endings import INTERRUPTED
from misstep.errors import InputError

OUTCOMES = ("failed", "succeeded", "unknown")


def outcome_of(row: Row) -> str:
    """One of OUTCOMES."""
    return "unknown" if row.get("success") is None else "succeeded" if row["success"] else "failed"


@dataclass
class CauseCounts:
    """One agent's episodes by `diagnosis`, apart for each outcome. The key None counts those with no diagnosis.

    `endings` counts how the failures ended, and `unreferenced` the episodes whose task has no reference.
    """

    condition: Any
    failed: Counter[str | None] = field(default_factory=Counter)
    succeeded: Counter[str | None] = field(default_factory=Counter)
    unknown: Counter[str | None] = field(default_factory=Counter)
    endings: Counter[str] = field(default_factory=Counter)
    unreferenced: int = 0

    @property
    def episodes(self) -> int:
        return self.failed.total() + self.succeeded.total() + self.unknown.total()

    @property
    def has_references(self) -> bool:
        return self.unreferenced < self.episodes

    def add(self, row: Row) -> None:
        outcome = outcome_of(row)
        getattr(self, outcome)[row.get("diagnosis")] += 1
        self.unreferenced += row.get("needs") is None
        if outcome == "failed":
            self.endings[row.get("ending") or "unknown"] += 1

    def row(self) -> dict[str, Any]:
        """Flat, with fields such as `failed`, `failed_never_found` and `succeeded_never_found`."""
        row = {"condition": self.condition, "episodes": self.episodes, "unreferenced": self.unreferenced}
        for outcome in OUTCOMES:
            counts = getattr(self, outcome)
            row[outcome] = counts.total()
            row |= {f"{outcome}_{cause or 'undiagnosed'}": counts[cause] for cause in (*CAUSES, None)}
        return row | {"endings": dict(self.endings)}


def count_causes(rows: Iterable[Row], by: str = "condition") -> list[CauseCounts]:
    """The counts for each level of `by`, in order of first appearance."""
    levels: dict[Any, CauseCounts] = {}
    for row in rows:
        if row.get("terminated_reason") != INTERRUPTED:
            if (level := value_of(row, by)) not in levels:
                levels[level] = CauseCounts(level)
            levels[level].add(row)
    return list(levels.values())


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


@dataclass(frozen=True)
class Refusal:
    """A command that was refused `times` times in `episodes` episodes. `share` is of the agent's refused commands."""

    condition: Any
    command: str
    times: int
    episodes: int
    share: float

    def row(self) -> dict[str, Any]:
        return asdict(self)


def _refused_in(row: Row) -> dict[str, int]:
    """A CSV export holds the counts as JSON, and a Parquet file gives null for the commands of other rows."""
    counts = row.get("refused_commands") or {}
    try:
        counts = dict(json.loads(counts) if isinstance(counts, str) else counts)
        return {command: int(times) for command, times in counts.items() if times}
    except (ValueError, TypeError):
        raise InputError("the field 'refused_commands' must hold a count for each command.") from None


def most_refused(rows: Iterable[Row], *, by: str = "condition", most: int = 3) -> list[Refusal]:
    """The `most` repeated refused commands of each level of `by`, all in one list with the most repeated first."""
    found = []
    levels: dict[Any, list[Row]] = {}
    for row in rows:
        levels.setdefault(value_of(row, by), []).append(row)
    for name, part in levels.items():
        times, episodes = Counter[str](), Counter[str]()
        for counts in map(_refused_in, part):
            times.update(counts)
            episodes.update(counts.keys())
        total = times.total()
        found += [
            Refusal(name, text, number, episodes[text], number / total) for text, number in times.most_common(most)
        ]
    return sorted(found, key=lambda one: -one.times)
