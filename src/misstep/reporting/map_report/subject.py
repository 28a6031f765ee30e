"""What a report is about: the rows, the question asked of them, and the episodes that can be played back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

from misstep.analysis.bottleneck import REFERENCE, Bottleneck, bottlenecks
from misstep.analysis.curves import Point
from misstep.analysis.metrics import HEADLINE, METRICS
from misstep.analysis.summary import Estimate, basis, estimate
from misstep.analysis.table import Row, Table
from misstep.core.logged_episode import UnreadEpisode
from misstep.core.vocabulary import Vocabulary
from misstep.envs.adapters import vocabulary_of
from misstep.envs.grid.world import GRID
from misstep.errors import InputError
from misstep.reporting.groups import Sample
from misstep.reporting.replays.episodes import (
    REFERENCE_NAME,
    Replayable,
    frontier_conditions,
    play_references,
    problem,
    replayables,
)
from misstep.reporting.sentences.tables import method_note
from misstep.reporting.table import title_of
from misstep.store.reader import StoredEpisode


@dataclass
class Subject:
    """`stored` holds the episodes behind those of the `rows` that came from run files."""

    runs: Sequence[str]
    rows: Sequence[Row]
    probe_rows: Sequence[Row]
    stored: Sequence[StoredEpisode]
    by: Sequence[str]
    baseline: str | None
    aggregate: str
    outcome: str = "success"
    unread: Sequence[UnreadEpisode] = ()

    def __post_init__(self) -> None:
        self.played, self.probed = self._samples()
        self.compared, self.groups = self.played.own, self.played.groups
        self.headline = (self.outcome, *HEADLINE[1:])
        # A figure, its narrow twin, its caption and a table all ask for the same estimates.
        self.estimate = cache(partial(estimate, aggregate=self.aggregate))

    def _samples(self) -> list[Sample]:
        """A question that suits only the episodes, or only the probes, is asked of those."""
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
        """The words of each environment. Probes are on the grid."""
        names = [*(row.get("env") for row in self.rows), *[GRID] * bool(self.probe_rows)]
        return list(dict.fromkeys(vocabulary_of(name) if name else Vocabulary() for name in dict.fromkeys(names)))

    @property
    def words(self) -> Vocabulary:
        """Words that suit all of the report's environments."""
        return self.vocabularies[0] if len(self.vocabularies) == 1 else Vocabulary()

    def known(self, metrics: Iterable[str]) -> list[str]:
        """Those that the episodes give a value for. Help takes over moves, so waste compares only under equal help."""
        if len(set(self.compared.values("assist"))) > 1:
            metrics = (metric for metric in metrics if not metric.startswith("wasted"))
        return [metric for metric in metrics if self.estimate(self.compared, metric).value is not None]

    def note(self, rows: Table | None = None, metrics: Iterable[str] = (), *, intervals: bool = True) -> str:
        """The end of a caption: the rules, how these metrics are aggregated, and what any intervals rest on."""
        used = {METRICS[metric].aggregation(self.aggregate) for metric in metrics}
        note = method_note(self.compared if rows is None else rows, "pooled" if used == {"pooled"} else self.aggregate)
        exception = "Lapses are always pooled. " if len(used) > 1 else ""
        return exception + (note if intervals else note.partition(" 95%")[0])

    @cached_property
    def episodes(self) -> list[Replayable]:
        """The runs' episodes, and after them those that were played for reference."""
        return [*self._own, *self._played]

    @cached_property
    def reference(self) -> Table:
        """`frontier` on the worlds and budgets that are compared. It is empty unless it has them all."""
        rows = self._own_frontier or Table([one.row for one in self._played])
        is_fair = self.played.same_worlds and set(map(problem, rows)) == self._problems
        return rows if is_fair and self.outcome == "success" else Table(())

    @cached_property
    def frontier(self) -> str | None:
        """The group that is the reference, if one is."""
        own = self._own_frontier.levels().keys()
        return next((name for name, rows in self.groups.items() if rows.levels().keys() == own), None)

    @cached_property
    def assisted(self) -> list[Bottleneck]:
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
        for name in frontier_conditions(self.stored):
            rows = [row for row in self.played.every.where("condition", name) if problem(row) in self._problems]
            if set(map(problem, rows)) == self._problems:
                return Table(rows)
        return Table(())

    @cached_property
    def _own(self) -> list[Replayable]:
        return list(replayables(self.stored))

    @cached_property
    def _played(self) -> list[Replayable]:
        return [] if self._own_frontier else play_references(self._own, self._problems)


EPISODE_LAPSE = (
    "Each lapse counts the steps that had both a right and a wrong move: while no task was ready (exploration), while "
    "a ready task was all there was to aim for (exploitation), or while the agent could do either (the mixed lapse)."
)
CUT = "An interval that reaches the edge goes on beyond it."
STAR = "A star marks a difference that holds after Holm's correction."


def figure_note(subject: Subject, names: Iterable[str], metrics: Sequence[str], sample: Sample | None = None) -> str:
    """The method, for a figure of these groups and metrics."""
    sample = sample or subject.played
    drawn = [(name, subject.estimate(sample.groups[name], metric)) for name in names for metric in metrics]
    return estimates_note(subject, drawn, sample.own)


def estimates_note(subject: Subject, drawn: Sequence[tuple[str, Estimate]], rows: Table) -> str:
    """The method, and the own count of each named estimate that rests on less than all the `rows`."""
    whole, note = basis(rows), subject.note(rows, [one.metric for _, one in drawn])
    fewer: dict[str, dict[str, int]] = {}
    for name, one in drawn:
        if (own := whole.own_count(one)) is not None:
            fewer.setdefault(one.metric, {})[name] = own
    each = [
        f"{title_of(metric)}, {_span(list(counts.values()))} for "
        + (next(iter(counts)) if len(counts) == 1 else f"{len(counts)} of them")
        for metric, counts in fewer.items()
    ]
    return f"{note} Some rest on fewer ({'; '.join(each)})." if fewer else note


def curve_note(subject: Subject, points: Sequence[Point], rows: Table, *, intervals: bool = True) -> str:
    """The method, and the range of the points' own counts if some rest on less than all the `rows`."""
    note, counts = subject.note(rows, intervals=intervals), [point.clusters for point in points]
    if counts and min(counts) < (whole := basis(rows)).clusters:
        return f"{note} A point rests on {_span(counts)} of the {whole}."
    return note


def _span(counts: Sequence[int]) -> str:
    return " to ".join(f"{end:,}" for end in sorted({min(counts), max(counts)}))
