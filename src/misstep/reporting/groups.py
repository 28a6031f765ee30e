"""What both reports start from: the rows, the question asked of them, and the groups that it compares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

from misstep.analysis.answers import Answer, answers
from misstep.analysis.conditions import show_level
from misstep.analysis.contrasts import baseline_pairs
from misstep.analysis.differences import Difference, differences
from misstep.analysis.metrics import metrics_for
from misstep.analysis.pairing import described, roles, same_worlds, unassisted, varied
from misstep.analysis.table import Row, Table
from misstep.core.logged_episode import UnreadEpisode
from misstep.store.reader import StoredEpisode

Pair = tuple[Any, Any]  # a level, and the level that it is compared with


@dataclass
class ReportData:
    """The rows of a report, and the question as `compare` takes it.

    `stored` holds the episodes behind the rows that came from run files, and `runs` has the names of those files.
    """

    rows: Sequence[Row]
    unread: Sequence[UnreadEpisode] = ()
    probe_rows: Sequence[Row] = ()
    stored: Sequence[StoredEpisode] = ()
    runs: Sequence[str] = ()
    by: Sequence[str] = ("condition",)
    baseline: Any = None
    aggregate: str = "mean"
    outcome: str = "success"


class Sample:
    """Episodes, or answers to probes, in the groups that the question compares.

    The summary is split by `fields`, and the levels of `field` are compared. Findings and tests use the rows in
    `compared`. Figures and tables use `own`, the rows in which the agent had no help, since the error rate of an agent
    that made only some of its moves cannot be set beside the others.

    Raises InputError if the rows lack a field, the outcome or the baseline.
    """

    def __init__(
        self, rows: Sequence[Row], by: Sequence[str], baseline: str | None, aggregate: str, outcome: str = "success"
    ) -> None:
        self.every, self.aggregate = Table.of(rows, outcome), aggregate
        if outcome != "success":
            metrics_for(self.every, outcome)
        self.baseline = baseline if self.every else None
        self.fields, self.field = roles(self.every, list(by)) if self.every else (["condition"], "condition")
        self.finished, self.unvaried = varied(self.every, self.field)
        self.baseline_pairs = None if self.baseline is None else baseline_pairs(self.finished, self.field, baseline)
        self.compared = described(self.finished, by=self.field)
        self.own = unassisted(self.compared)
        self.same_worlds = same_worlds(self.own, self.field)
        levels = self.own.levels(self.field)
        order = dict.fromkeys(self.finished.values(self.field))
        self.groups = {show_level(level, self.field): levels[level] for level in order if level in levels}

    @cached_property
    def answers(self) -> list[Answer]:
        return answers(self.compared, by=self.field, baseline=self.baseline, aggregate=self.aggregate)

    @property
    def contrasts(self) -> list[Answer]:
        """The pairs that a factor or a baseline asks about. Assisted runs are left to their own section."""
        asked = self.baseline is not None or any(one.factor for one in self.answers)
        return [one for one in self.answers if asked and one.factor != "assist"]


def all_pairs(levels: Sequence[Any], most: int) -> list[Pair]:
    """Each level with every earlier one, or only with the first if there are more than `most` levels."""
    pairs = [two[::-1] for two in combinations(levels, 2)]
    return pairs if len(levels) <= most else pairs[: len(levels) - 1]


def differences_by_pair(table: Table, pairs: Sequence[Pair], **question: Any) -> dict[Pair, list[Difference]]:
    """For each pair, its difference on each metric. `question` holds the other keywords of `differences`."""
    found: dict[Pair, list[Difference]] = {}
    for one in differences(table, pairs=pairs, **question) if pairs else ():
        found.setdefault((one.condition, one.baseline), []).append(one)
    return found
