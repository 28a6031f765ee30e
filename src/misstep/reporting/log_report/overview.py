"""What a report says about logged episodes as a whole: its findings, counts and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from misstep.analysis.conditions import show_level
from misstep.analysis.contrasts import baseline_pairs
from misstep.analysis.counts import OUTCOMES, count_causes, group_misses
from misstep.analysis.differences import Difference
from misstep.analysis.metrics import METRICS
from misstep.analysis.pairing import roles
from misstep.analysis.summary import basis, estimate
from misstep.analysis.table import Table
from misstep.io.text import count, dollars, listed
from misstep.reporting.groups import Pair, ReportData, all_pairs, differences_by_pair
from misstep.reporting.log_report.passages import safe_text
from misstep.reporting.sentences.cautions import cautions
from misstep.reporting.sentences.findings import MOST_PAIRS, findings
from misstep.reporting.sentences.logs import CAUSE_LABELS, HOW_TO_DIAGNOSE, cause_sentence, describe_miss
from misstep.reporting.table import Entry, Measure, ResultTable, report_table

CAUSES_CAPTION = "Episodes by diagnosis. Successes are read in the same way as failures, as a control."
_INTERVALS = "Small print gives 95% intervals, which rest on {}."
_MOST_IN_ALL_PAIRS = 5
_SKILLS = {
    "found_share": "is the share of needs whose evidence the agent was shown, which measures exploration",
    "used_share": "is the share of the needs it found that it went on to meet, which measures exploitation",
}

_COMPARISONS = {  # for each metric, the words for a higher and for a lower value
    "success": ("succeeds more often", "succeeds less often"),
    "found_share": ("is better at finding what a task needs", "is worse at finding what a task needs"),
    "used_share": ("is better at using what it found", "is worse at using what it found"),
    "looping": ("loops more often", "loops less often"),
}


def _headline(name: str, other: str, own: Sequence[Difference]) -> str:
    tested = [one for one in own if one.metric in _COMPARISONS and one.difference is not None]
    if clear := [_COMPARISONS[one.metric][(one.difference or 0) < 0] for one in tested if one.distinguishable]:
        return f"{name} {listed(clear)}, compared with {other}."
    if titles := [METRICS[one.metric].title for one in tested]:
        return f"The data show no clear difference between {name} and {other} in {listed(titles)}."
    return f"{name} and {other} have no task in common, so they cannot be compared."


@dataclass
class Overview(ReportData):
    """What a report on diagnosed logs is about. Raises InputError if the rows lack a field of `by`, or the baseline."""

    def __post_init__(self) -> None:
        self.table = Table.of(self.rows)
        self.rows = self.table.rows
        self.fields, self.field = roles(self.table, list(self.by)) if self.rows else (["condition"], "condition")
        self.heading = "agent" if self.field == "condition" else self.field
        self.counts = count_causes(self.rows, self.field)
        self.misses = group_misses(self.rows, self.field)
        self.outcomes = [outcome for outcome in OUTCOMES if any(getattr(one, outcome) for one in self.counts)]
        found = {cause for one in self.counts for outcome in OUTCOMES for cause in +getattr(one, outcome)}
        self.causes = [cause for cause in CAUSE_LABELS if cause in found]
        self.splits = [cause_sentence(replace(one, condition=self.name(one.condition))) for one in self.counts]
        self.has_references = any(one.has_references for one in self.counts)
        self.looping = sum(bool(row.get("looping")) for row in self.rows)

    def name(self, level: Any) -> str:
        return show_level(level, self.field)

    @cached_property
    def facts(self) -> list[str]:
        tasks, agents = (len({row[field] for row in self.rows}) for field in ("world_id", "condition"))
        facts = [f"{count(len(self.rows), 'episode')} read from logs", count(agents, "agent"), count(tasks, "task")]
        costs = [row.get("cost") for row in self.rows]
        return facts + ([f"{dollars(sum(filter(None, costs)))} spent"] if costs and None not in costs else [])

    @cached_property
    def findings(self) -> list[str]:
        """The comparison in whole sentences, with its figures. The sentences on causes are in `splits`."""
        if len(self.counts) < 2:
            return []
        lines = findings(self.table, by=self.field, baseline=self.baseline, aggregate=self.aggregate)
        return [line for line in lines if line not in (*self.splits, HOW_TO_DIAGNOSE)]

    @cached_property
    def headlines(self) -> list[str]:
        """A short sentence on each pair. With many pairs and no baseline, it is only the first finding."""
        if self.baseline is None and len(self._differences) > MOST_PAIRS:
            return self.findings[:1]
        return [_headline(self.name(one), self.name(other), own) for (one, other), own in self._differences.items()]

    @cached_property
    def cautions(self) -> list[str]:
        return cautions(self.table, by=self.field, aggregate=self.aggregate) if self.rows else []

    @cached_property
    def comparison(self) -> list[ResultTable]:
        """The summary of each agent, and their differences."""
        return [*self._summary(), *self._difference_tables()] if self.rows else []

    @property
    def tables(self) -> list[ResultTable]:
        """Every table, for saving in files. The page lays out the causes and the misses in its own way."""
        return [table for table in (self._cause_table(), *self.comparison, self._miss_table()) if table.rows]

    def _measured(self, *metrics: str) -> list[str]:
        return [name for name in metrics if estimate(self.table, name, aggregate=self.aggregate).value is not None]

    def _summary(self) -> Iterator[ResultTable]:
        # An agent that finds fewer needs finds the easy ones, so two agents' shares of used needs are not comparable.
        skills = ["found_share"] if len(self.counts) > 1 else list(_SKILLS)
        measured = self._measured("success", *skills, "looping", "steps", "tokens", "cost")
        metrics, whole = [name for name in measured if name not in self.fields], basis(self.table)
        rows: list[list[Entry]] = [
            [
                *(show_level(group[field], field) for field in self.fields),
                len(part),
                *(Measure.of(estimate(part, name, aggregate=self.aggregate), whole) for name in metrics),
            ]
            for group, part in self.table.split(*self.fields)
        ]
        names = ["agent" if field == "condition" else field for field in self.fields]
        headers = [*names, "episodes", *(METRICS[name].title for name in metrics)]
        meanings = [f"“{METRICS[name].title.capitalize()}” {_SKILLS[name]}. " for name in metrics if name in _SKILLS]
        caption = f"Means over each row's own episodes, in which every task counts the same. {''.join(meanings)}"
        yield report_table("summary", "Summary", caption + _INTERVALS.format(whole), headers, rows, whole)

    @cached_property
    def _differences(self) -> dict[Pair, list[Difference]]:
        """Compares each group with the baseline. Without one, it compares every pair, unless those are too many."""
        levels = [one.condition for one in self.counts]
        pairs = all_pairs(levels, _MOST_IN_ALL_PAIRS)
        if self.baseline is not None:
            pairs = [pair for pair in baseline_pairs(self.table, self.field, self.baseline) if set(pair) <= {*levels}]
        metrics = self._measured("success", *_SKILLS, "looping", "steps") if pairs else []
        return differences_by_pair(
            self.table, pairs, metrics=metrics, by=self.field, baseline=self.baseline, aggregate=self.aggregate
        )

    def _difference_tables(self) -> Iterator[ResultTable]:
        compared = {pair: own for pair, own in self._differences.items() if any(one.n for one in own)}
        if not compared:
            return
        metrics, whole = [one.metric for one in next(iter(compared.values()))], basis(self.table)
        rows: list[list[Entry]] = [
            [*map(self.name, pair), *(Measure.of_difference(one, whole) for one in own)]
            for pair, own in compared.items()
        ]
        used = " The share used is compared only on the needs that both found." if "used_share" in metrics else ""
        caption = (
            f"The first minus the second, on the tasks that both did. Shares differ in percentage points.{used} A star "
            f"marks a difference that is unlikely to be chance, after a correction for making several comparisons. "
            + _INTERVALS.format(whole)
        )
        headers = [self.heading, "minus", *(METRICS[name].title for name in metrics)]
        yield report_table("differences", "Differences", caption, headers, rows, whole)

    def _cause_table(self) -> ResultTable:
        rows: list[list[Entry]] = [
            [self.name(one.condition), outcome, counts.total(), *(counts[cause] for cause in self.causes)]
            for one in self.counts
            for outcome in self.outcomes
            for counts in [getattr(one, outcome)]
        ]
        headers = [self.heading, "outcome", "episodes", *(CAUSE_LABELS[cause] for cause in self.causes)]
        return report_table("causes", "Causes", CAUSES_CAPTION, headers, rows)

    def _miss_table(self) -> ResultTable:
        rows: list[list[Entry]] = [
            [self.name(one.condition), safe_text(describe_miss(one)), *(getattr(one, name) for name in self.outcomes)]
            for one in self.misses
        ]
        caption = "The episodes of each outcome that have the miss. An episode can have several."
        return report_table("misses", "Misses", caption, [self.heading, "miss", *self.outcomes], rows)
