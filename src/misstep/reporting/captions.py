"""The words under figures and tables that several of them share."""

from collections.abc import Iterable, Sequence

from misstep.analysis.curves import Point
from misstep.analysis.summary import Estimate, basis
from misstep.analysis.table import Table
from misstep.reporting.sample import Sample
from misstep.reporting.subject import Subject
from misstep.reporting.table import title_of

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
