"""Counts the diagnoses of logged episodes, with the successes beside the failures. It needs no NumPy."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from misstep.analysis.conditions import Row, value_of
from misstep.core.diagnosis import CAUSES
from misstep.core.endings import INTERRUPTED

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
