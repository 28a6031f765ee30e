"""Counts what went wrong: the diagnoses of logged episodes, the needs that they missed, and refused commands."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from misstep.analysis.conditions import Row, grouped
from misstep.analysis.results import Result
from misstep.core.diagnosis import CAUSES
from misstep.core.endings import INTERRUPTED
from misstep.errors import InputError

OUTCOMES = ("failed", "succeeded", "unknown")


def outcome_of(row: Row) -> str:
    """Says which of OUTCOMES an episode had."""
    return "unknown" if row.get("success") is None else "succeeded" if row["success"] else "failed"


@dataclass
class CauseCounts:
    """Counts one agent's episodes by their `diagnosis`, separately for each outcome. The key None means no diagnosis.

    `endings` counts how the failures ended, and `unreferenced` counts the episodes whose task has no reference.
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
        """The counts as a flat dictionary, with fields such as `failed` and `failed_never_found`."""
        row = {"condition": self.condition, "episodes": self.episodes, "unreferenced": self.unreferenced}
        for outcome in OUTCOMES:
            counts = getattr(self, outcome)
            row[outcome] = counts.total()
            row |= {f"{outcome}_{cause or 'undiagnosed'}": counts[cause] for cause in (*CAUSES, None)}
        return row | {"endings": dict(self.endings)}


def count_causes(rows: Iterable[Row], by: str = "condition") -> list[CauseCounts]:
    """Counts the diagnoses for each level of `by`, in order of first appearance."""
    found = []
    for level, own in grouped((row for row in rows if row.get("terminated_reason") != INTERRUPTED), by).items():
        found.append(counts := CauseCounts(level))
        for row in own:
            counts.add(row)
    return found


@dataclass(frozen=True)
class Miss(Result):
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


def nested_field(row: Row, name: str, kind: type = list) -> Any:
    """Reads a field that holds a list or a dict. A CSV export holds it as JSON, and a data frame as an array."""
    value = row.get(name)
    try:
        return kind() if value is None else kind(json.loads(value or "[]") if isinstance(value, str) else value)
    except (ValueError, TypeError):
        raise InputError(f"the field {name!r} must hold a {kind.__name__}. Pass the run file itself.") from None


def _misses(row: Row) -> Iterator[tuple[str, str, str | None]]:
    near_steps = set()
    for need in nested_field(row, "need_readings"):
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
    for action in nested_field(row, "unwanted_actions"):
        if action["step"] not in near_steps:  # a call with a wrong argument is one mistake, and not two
            yield "unwanted_call", action["tool"] or "", None


def group_misses(rows: Iterable[Row], by: str = "condition") -> list[Miss]:
    """Lists the misses of each level of `by` in turn, starting with those that occur in the most failures."""
    found = []
    for level, own in grouped(rows, by).items():
        groups: dict[tuple[str, str, str | None], list[Row]] = {}
        for row in own:
            for key in dict.fromkeys(_misses(row)):
                groups.setdefault(key, []).append(row)
        misses = []
        for key, episodes in groups.items():
            outcomes = Counter(map(outcome_of, episodes))
            tasks = tuple(dict.fromkeys(row.get("world_id") for row in episodes))
            misses.append(Miss(level, *key, outcomes["failed"], outcomes["succeeded"], outcomes["unknown"], tasks))
        found += sorted(misses, key=lambda miss: (-miss.failed, -miss.unknown, miss.succeeded))
    return found


@dataclass(frozen=True)
class Refusal(Result):
    """A command that was refused `times` times in `episodes` episodes. `share` is of the agent's refused commands."""

    condition: Any
    command: str
    times: int
    episodes: int
    share: float


def _refused_in(row: Row) -> dict[str, int]:
    counts = nested_field(row, "refused_commands", dict)
    try:  # in a Parquet file, each row has a null for the commands of the other rows
        return {command: int(times) for command, times in counts.items() if times}
    except (ValueError, TypeError):
        raise InputError("the field 'refused_commands' must hold a count for each command.") from None


def most_refused(rows: Iterable[Row], *, by: str = "condition", most: int = 3) -> list[Refusal]:
    """Lists the `most` often refused commands of every level of `by`, with the most repeated first."""
    found = []
    for level, own in grouped(rows, by).items():
        times, episodes = Counter[str](), Counter[str]()
        for counts in map(_refused_in, own):
            times.update(counts)
            episodes.update(counts.keys())
        found += [Refusal(level, text, n, episodes[text], n / times.total()) for text, n in times.most_common(most)]
    return sorted(found, key=lambda one: -one.times)
