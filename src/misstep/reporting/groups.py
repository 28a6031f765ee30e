"""Episodes, or answers to probes, in the groups that the question compares."""

from collections.abc import Sequence
from functools import cached_property

from misstep.analysis.answers import Answer, answers
from misstep.analysis.conditions import show_level
from misstep.analysis.contrasts import baseline_pairs
from misstep.analysis.metrics import metrics_for
from misstep.analysis.pairing import described, roles, same_worlds, unassisted, varied
from misstep.analysis.table import Row, Table


class Sample:
    """`fields` split the summary, and the levels of `field` are compared: as `compare` reads its `by`.

    Findings and tests are made from `compared`. Figures and tables describe `own`, its part in which the agents had no
    help: a rate counts only an agent's own moves, so it cannot be set beside that of an agent that made fewer of them.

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
        """The pairs that a factor or a baseline asks about. What help buys has a section of its own."""
        asked = self.baseline is not None or any(one.factor for one in self.answers)
        return [one for one in self.answers if asked and one.factor != "assist"]
