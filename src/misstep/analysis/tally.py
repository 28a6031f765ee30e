"""Computes means over a stream of rows, without intervals, for the table that `run` and `score` end with."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import fsum
from typing import Any

from misstep.analysis.conditions import Row, names_in_force, show_level
from misstep.analysis.counts import CauseCounts
from misstep.core.diagnosis import LOGS
from misstep.core.endings import INTERRUPTED

_MEANS = (
    "success",
    "exploration_error_rate",
    "exploitation_error_rate",
    "union_error_rate",
    "wasted_share",
    "episode_wasted_share",
    "looping",
)
_COUNTS = ("steps", "invalid_actions", "unreadable_replies", "assisted_steps", "unjudged_steps")
_USAGE = ("calls", "tokens", "input_tokens", "output_tokens", "cost")
_BOUNDS = ("success_at_least", "success_at_most")
_MEASURES = (*_MEANS, *_BOUNDS)


@dataclass
class Tally:
    """The running totals of one group. Interrupted episodes count only in `interrupted`, `usage` and the bounds."""

    episodes: int = 0
    interrupted: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    usage: dict[str, float | None] = field(default_factory=lambda: dict.fromkeys(_USAGE, 0))
    worlds: set[object] = field(default_factory=set)
    causes: CauseCounts | None = None  # of episodes that were diagnosed from logs
    # A row for each set of dropped settings, which is enough to tell the condition's key.
    examples: dict[object, Row] = field(default_factory=dict)
    # For each world of each setting, a sum and a count for each of _MEASURES.
    _sums: dict[object, dict[object, list[float]]] = field(default_factory=dict)

    def add(self, row: Row) -> None:
        self.examples.setdefault(str(row.get("dropped_settings")), row)
        interrupted = row.get("terminated_reason") == INTERRUPTED
        if not interrupted or row.get("calls"):  # an episode that never began used nothing
            for name, total in self.usage.items():
                self.usage[name] = None if total is None or row.get(name) is None else total + row[name]
        if row.get("env") == LOGS and not self.causes:
            self.causes = CauseCounts(row.get("condition"))
        if interrupted:
            self.interrupted += 1
            values = [*[None] * (len(_MEASURES) - len(_BOUNDS)), 0, 1]
        else:
            self.episodes += 1
            self.worlds.add(row["world_id"])
            self.counts[row.get("terminated_reason", "")] += 1
            for name in _COUNTS:
                self.counts[name] += row.get(name) or 0
            if self.causes:
                self.causes.add(row)
            bounds = (0, 1) if row["success"] is None else (row["success"], row["success"])
            values = [*map(row.get, _MEANS), *bounds]
        worlds = self._sums.setdefault(str((row.get("env"), row.get("setting"))), {})  # a walk's own can be any JSON
        sums = worlds.setdefault(row["world_id"], [0.0] * 2 * len(_MEASURES))
        for index, value in enumerate(values):
            if value is not None:
                sums[2 * index] += value
                sums[2 * index + 1] += 1

    def mean(self, name: str) -> float | None:
        index = 2 * _MEASURES.index(name)
        settings = [
            measured
            for worlds in self._sums.values()
            if (measured := [sums[index : index + 2] for sums in worlds.values() if sums[index + 1]])
        ]
        parts = [
            total * mean_weight(repeats, len(worlds), len(settings)) for worlds in settings for total, repeats in worlds
        ]
        return fsum(parts) if parts else None

    @property
    def success_bounds(self) -> tuple[float | None, float | None]:
        """Success with the interrupted episodes, and any of unknown outcome, counted as failures, and as successes."""
        return self.mean(_BOUNDS[0]), self.mean(_BOUNDS[1])


def tally(rows: Iterable[Row], by: str) -> dict[str, Tally]:
    groups: dict[str, Tally] = {}
    for row in rows:
        name = show_level(row.get(by), by)
        if name not in groups:
            groups[name] = Tally()
        groups[name].add(row)
    examples = [row for group in groups.values() for row in group.examples.values()]
    dropped = by == "condition" and any(row.get("dropped_settings") for row in examples)
    names = names_in_force(examples) if dropped else {}
    return {names.get(name, name): group for name, group in groups.items()}


def mean_weight(repeats: Any, worlds: Any, settings: int) -> Any:
    """An episode's weight in the `mean` aggregation, which averages over repeats, then worlds, then settings.

    The counts are those of the episode's own world and setting. They may be numbers or NumPy columns.
    """
    return 1 / (repeats * worlds * settings)
