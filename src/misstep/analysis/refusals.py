"""Counts the commands that an environment refused."""

import json
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

from misstep.analysis.table import Row, Rows, Table
from misstep.errors import InputError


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


def most_refused(rows: Rows, *, by: str = "condition", most: int = 3) -> list[Refusal]:
    """The `most` repeated refused commands of each level of `by`, all in one list with the most repeated first."""
    found = []
    for name, part in Table.of(rows).levels(by).items():
        times, episodes = Counter[str](), Counter[str]()
        for counts in map(_refused_in, part):
            times.update(counts)
            episodes.update(counts.keys())
        total = times.total()
        found += [
            Refusal(name, text, number, episodes[text], number / total) for text, number in times.most_common(most)
        ]
    return sorted(found, key=lambda one: -one.times)
