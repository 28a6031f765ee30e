"""The data of a report on episodes with a map, and the notes on method that its captions end with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

from misstep.agents.registry import resolve_agent
from misstep.analysis.bottleneck import REFERENCE, Bottleneck, bottlenecks
from misstep.analysis.curves import Point
from misstep.analysis.metrics import HEADLINE, METRICS
from misstep.analysis.summary import Estimate, basis, estimate
from misstep.analysis.table import Table
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import GRID, vocabulary_of
from misstep.errors import InputError
from misstep.reporting.groups import ReportData, Sample
from misstep.reporting.replays.episodes import REFERENCE_NAME, Replayable, play_references, problem, replayables
from misstep.reporting.sentences.tables import method_note
from misstep.reporting.table import title_of


@dataclass
class Subject(ReportData):
    """What a report on episodes with a map is about. `played` holds its episodes, and `probed` its probes."""

    def __post_init__(self) -> None:
        self.played, self.probed = self._samples()
        self.compared, self.groups = self.played.own, self.played.groups
        self.headline = (self.outcome, *HEADLINE[1:])
        # A figure, its caption and a table often need the same estimate.
        self.estimate = cache(partial(estimate, aggregate=self.aggregate))

    def _samples(self) -> list[Sample]:
        """The episodes and the probes. If the question suits only one of them, the other is grouped by condition."""
        samples, refusals = [], []
        for rows, outcome in ((self.rows, self.outcome), (self.probe_rows, "success")):
            try:
                samples.append(Sample(rows, self.by, self.baseline, self.aggregate, outcome))
            except InputError as refusal:
                samples.append(Sample(rows, ["condition"], None, self.aggregate, outcome))
                refusals.append(refusal)
        if refusals and len(refusals) == sum(bool(sample.every) for sample in samples):
            raise refusals[0]
        return samples

    @cached_property
    def vocabularies(self) -> list[Vocabulary]:
        """The vocabulary of each environment in the report. Probes are always on the grid."""
        names = [*(row.get("env") for row in self.rows), *[GRID] * bool(self.probe_rows)]
        return list(dict.fromkeys(vocabulary_of(name) if name else Vocabulary() for name in dict.fromkeys(names)))

    @property
    def words(self) -> Vocabulary:
        """The environment's own vocabulary, or the general one if the report has several environments."""
        return self.vocabularies[0] if len(self.vocabularies) == 1 else Vocabulary()

    def known(self, metrics: Iterable[str]) -> list[str]:
        """The metrics that have a value. Wasted steps are left out if the episodes had different kinds of help."""
        if len(set(self.compared.values("assist"))) > 1:
            metrics = (metric for metric in metrics if not metric.startswith("wasted"))
        return [metric for metric in metrics if self.estimate(self.compared, metric).value is not None]

    def estimates(self, names: Iterable[str], metric: str, sample: Sample | None = None) -> list[Estimate]:
        """The metric's estimate for each of these groups, which are by default groups of episodes."""
        return [self.estimate((sample or self.played).groups[name], metric) for name in names]

    def note(self, rows: Table | None = None, metrics: Iterable[str] = (), *, intervals: bool = True) -> str:
        """The end of a caption: the rules, how these metrics are aggregated, and what any intervals rest on."""
        used = {METRICS[metric].aggregation(self.aggregate) for metric in metrics}
        note = method_note(self.compared if rows is None else rows, "pooled" if used == {"pooled"} else self.aggregate)
        exception = "Lapses are always pooled. " if len(used) > 1 else ""
        return exception + (note if intervals else note.partition(" 95%")[0])

    @cached_property
    def episodes(self) -> list[Replayable]:
        """The runs' episodes, and after them those that were played for reference."""
        own = list(replayables(self.stored))
        return own if self._own_frontier else [*own, *play_references(own, self._problems)]

    @cached_property
    def reference(self) -> Table:
        """The episodes of `frontier` on the compared worlds and budgets. It is empty unless it played them all."""
        rows = self._own_frontier or Table([one.row for one in self.episodes[len(self.stored) :]])
        is_fair = self.played.same_worlds and set(map(problem, rows)) == self._problems
        return rows if is_fair and self.outcome == "success" else Table(())

    @cached_property
    def frontier(self) -> str | None:
        """The name of the group that is itself the `frontier` reference, if there is one."""
        own = self._own_frontier.levels().keys()
        return next((name for name, rows in self.groups.items() if rows.levels().keys() == own), None)

    @cached_property
    def assisted(self) -> list[Bottleneck]:
        """What each kind of help gained, for each agent that had any."""
        if self.played.compared is self.compared:
            return []
        rows = list(self.played.compared.rows)
        if not self.compared.where("agent", REFERENCE).where("assist", "none"):
            rows += [{**row, "agent": REFERENCE, "condition": REFERENCE_NAME} for row in self.reference]
        return bottlenecks(rows, aggregate=self.aggregate)

    @cached_property
    def _problems(self) -> set[tuple[object, ...]]:
        return set(map(problem, self.compared))

    @cached_property
    def _own_frontier(self) -> Table:
        """The episodes of a condition that is plain `frontier`, under any label, if it played every problem."""
        identity = resolve_agent(REFERENCE).identity.items()
        plain = (one.row for one in self.stored if identity <= one.condition.identity.items())
        for name in dict.fromkeys(row["condition"] for row in plain if row["assist"] == "none"):
            rows = [row for row in self.played.every.where("condition", name) if problem(row) in self._problems]
            if set(map(problem, rows)) == self._problems:
                return Table(rows)
        return Table(())


EPISODE_LAPSE = (
    "Each lapse counts the steps that had both a right and a wrong move: while no task was ready (exploration), while "
    "a ready task was all there was to aim for (exploitation), or while the agent could do either (the mixed lapse)."
)
CUT = "An interval that reaches the edge goes on beyond it."
STAR = "A star marks a difference that holds after Holm's correction."


def estimates_note(subject: Subject, drawn: Sequence[tuple[str, Estimate]], rows: Table) -> str:
    """The note on method, which also names the estimates that rest on fewer clusters than all the `rows` do."""
    whole, note = basis(rows), subject.note(rows, [one.metric for _, one in drawn])
    fewer: dict[str, dict[str, int]] = {}
    for name, one in drawn:
        if (own := whole.own_count(one)) is not None:
            fewer.setdefault(one.metric, {})[name] = own
    each = [
        f"{title_of(metric)} rests on {_span(list(counts.values()))} for "
        + (next(iter(counts)) if len(counts) == 1 else f"{len(counts)} groups")
        for metric, counts in fewer.items()
    ]
    return f"{note} Some figures have fewer {whole.nouns[1]}: {'; '.join(each)}." if fewer else note


def curve_note(subject: Subject, points: Sequence[Point], rows: Table, *, intervals: bool = True) -> str:
    """The note on method, with the range of the points' numbers of clusters if some have fewer than the `rows`."""
    note, counts = subject.note(rows, intervals=intervals), [point.clusters for point in points]
    if counts and min(counts) < (whole := basis(rows)).clusters:
        return f"{note} A point rests on {_span(counts)} of the {whole}."
    return note


def _span(counts: Sequence[int]) -> str:
    return " to ".join(f"{end:,}" for end in sorted({min(counts), max(counts)}))
