"""Chooses what of a comparison to show: the answer first, and then only what bears on the question."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from misstep.analysis.answers import disagreement
from misstep.analysis.differences import Difference
from misstep.analysis.link import MECHANICAL, Link
from misstep.analysis.metrics import (
    EPISODE_LAPSES,
    HEADLINE,
    LAPSES,
    METRICS,
    NEED_SHARES,
    PREFIXES,
    SKILLS,
    WASTE,
    error_kinds,
)
from misstep.analysis.pairing import unassisted
from misstep.analysis.summary import Basis, Estimate, basis
from misstep.analysis.table import Table
from misstep.analysis.text_tables import Block, TextTable
from misstep.reporting.sentences.comparison import Comparison
from misstep.reporting.sentences.findings import MOST_PAIRS
from misstep.reporting.sentences.logs import cause_table, miss_table
from misstep.reporting.sentences.tables import difference_table, estimate_table, refusal_table

_LAPSES = (
    "A lapse is an agent's errors divided by those that random moves would make. The mixed lapse is for moves where "
    "it could either explore or do a ready task."
)
_METRICS_A_TABLE = 3
_MOST_NOISE_LINES = 6
_MOST_MISSES = 3  # of each sort, for each agent
_MOST_REFUSALS = 10
_MOST_SETTINGS = 6  # with more, the fits for each setting are shown only on request


@dataclass(frozen=True)
class Question:
    """`groups` split the summary, and the levels of `by` are compared. `metrics` is None if none was named."""

    groups: list[str]
    by: str
    metrics: list[str] | None
    baseline: Any
    aggregate: str
    details: bool

    def bears_on(self, *metrics: str) -> bool:
        return self.metrics is None or any(name in self.metrics for name in metrics)


def default_tables(table: Table) -> list[Sequence[str]]:
    """The metrics of each table that is shown when none was named."""
    if table.holds_probes:
        return [LAPSES]
    outcomes = list(dict.fromkeys([table.outcome, "success"]))
    if table.holds_logs:
        return [[*outcomes, "found_share", "used_share", "looping"], ["steps", "tokens", "cost"]]
    if unassisted(table) is not table:  # help takes over some moves, so rates over the agent's own are not comparable
        return [[*outcomes, "episode_wasted_share", "assisted_share"]]
    kinds = error_kinds("union")
    split = (
        [kinds] if any((table.numbers(kind.replace("error_rate", "errors")) > 0).any() for kind in kinds[:2]) else []
    )
    return [[*outcomes, *EPISODE_LAPSES], [*HEADLINE[1:], WASTE[0]], *split]


def summary_tables(
    estimates: Sequence[Estimate], basis: Basis, layout: Iterable[Sequence[str]] | None = None
) -> list[TextTable]:
    """By default, every metric that has a value."""
    names = list(dict.fromkeys(one.metric for one in estimates))
    measured = {one.metric for one in estimates if one.value is not None}
    names = [name for name in names if name in measured]
    parts = [names[start : start + _METRICS_A_TABLE] for start in range(0, len(names), _METRICS_A_TABLE)]
    tables = (estimate_table(estimates, part, basis) for part in layout or parts)
    return [table for table in tables if table]


def fair_side_by_side(estimates: Sequence[Estimate]) -> list[Estimate]:
    """Leaves out the metrics that must be paired, if there are several groups. They can give the wrong order."""
    several = len({tuple(one.group.values()) for one in estimates}) > 1
    return [one for one in estimates if not (several and METRICS[one.metric].paired_only)]


def with_legend(blocks: Iterable[Block], note: str, basis: Basis) -> str:
    return f"{note} {basis.legend}" if any(isinstance(one, TextTable) and one.marked for one in blocks) else note


def screen(found: Comparison, question: Question, table: Table) -> list[Block]:
    """For one kind of row. An empty text is a blank line. Without `details`, it grows linearly with the conditions."""
    whole = basis(table)
    lines = found.findings if question.metrics is None else list(_about_metrics(found, question))
    blocks: list[Block] = [*lines, ""] if lines else []
    estimates = fair_side_by_side(found.summary) if len(table.levels(question.by)) > 1 else found.summary
    layout = None if question.details or question.metrics else default_tables(table)
    tables = summary_tables(estimates, whole, layout)
    if question.metrics is None:
        heading, most = question.by, len(found.misses) if question.details else _MOST_MISSES
        causes = [cause_table(found.causes, heading)] if any(one.has_references for one in found.causes) else []
        refusals = [one for one in found.refusals if one.times > 1][: None if question.details else _MOST_REFUSALS]
        tables = [*causes, miss_table(found.misses, most, heading), *tables, refusal_table(refusals, heading)]
    for shown in tables:
        blocks += [shown, ""] if shown.rows else []
    blocks += _differences(found, question, whole, table.outcome)
    effects = any(one.factor for one in found.answers)
    if question.details or question.metrics:
        blocks += [one.sentence for one in found.noise]
    elif not effects and len(table.levels()) <= _MOST_NOISE_LINES:
        blocks += [one.sentence for one in found.noise if one.varying and one.metric not in HEADLINE[1:]]
    if question.details or not effects:
        blocks += _fits([link for link in found.links if question.bears_on(link.metric)], question.details)
    lapses = any("mixed lapse" in shown.headers for shown in tables)
    note = f"{_LAPSES} {found.notes[0]}" if lapses else found.notes[0]
    return [*blocks, *found.notes[1:], with_legend(blocks, note, whole)]


def _fits(links: Sequence[Link], details: bool) -> Iterator[Block]:
    """A sentence for each fit over all settings, and a table of those for each setting."""
    yield from (link.sentence.replace(f" {MECHANICAL}", "") for link in links if link.setting is None)
    rows = [
        [
            link.setting,
            METRICS[link.metric].title,
            f"{len(link.points)}",
            f"{link.r_squared:.2f} ({link.low:.2f} to {link.high:.2f})",
            "rises" if link.slope > 0 else "falls",
            "" if link.rests_on is None else f"{link.r_squared_without_it:.2f} without {link.rests_on}",
        ]
        for link in links
        if link.setting is not None
    ]
    if rows and (details or len({row[0] for row in rows}) <= _MOST_SETTINGS):
        outcome = METRICS[links[0].outcome].title
        headers = [
            "setting",
            f"{outcome} against log",
            "agents",
            "R²",
            "line",
            "rests on one point",
        ]
        yield from ("", TextTable(headers, rows, left=2), "")
    if links:
        yield MECHANICAL


def _about_metrics(found: Comparison, question: Question) -> Iterator[str]:
    """Where metrics were named, their own differences are the answer. These lines guard it."""
    told = [one for one in found.answers if one.factor or len(found.answers) <= MOST_PAIRS or question.baseline]
    pooled = question.by != "condition"
    if question.bears_on("success", *EPISODE_LAPSES, *LAPSES):
        yield from (one.sentence for one in told if one.factor and pooled)
    rates = zip(SKILLS, HEADLINE[1:], PREFIXES, strict=False)
    yield from disagreement(told, [scope for scope, *names in rates if question.bears_on(*names)])
    if question.bears_on("success"):
        yield from (one.sentence for one in found.bottlenecks)


def _differences(found: Comparison, question: Question, basis: Basis, outcome: str) -> Iterator[Block]:
    shown = _shown(found, question, outcome)
    for _, group in groupby(shown, lambda one: one.metric):
        if len(same_metric := list(group)) <= MOST_PAIRS:
            yield from (one.sentence for one in same_metric)
        else:
            yield difference_table(same_metric, question.by, basis)
        yield ""
    if any(one.comparisons > 1 for one in shown):
        more = " --details shows every pair." if question.metrics and len(shown) < len(found.differences) else ""
        yield f"Each interval is for one pair. Whether two differ is corrected for all comparisons (Holm).{more}"


def _shown(found: Comparison, question: Question, outcome: str) -> list[Difference]:
    every = list(found.differences)
    if question.details:
        return every
    many = len(found.answers) > MOST_PAIRS and question.baseline is None
    effects = any(one.factor for one in found.answers)
    pooled = effects and question.by != "condition"
    if question.metrics is None:
        # The findings have told each pair's story, unless there are too many pairs, or pooling was asked for.
        if not (many and not effects) and not (pooled and len(found.answers) > 1):
            return []
        skills = (*LAPSES, *NEED_SHARES)
        every = [one for one in every if one.n and (one.metric == outcome or (one.metric in skills and not pooled))]
    asked = {frozenset((one.condition, one.baseline)) for one in found.answers}
    if effects and not pooled:
        return [one for one in every if frozenset((one.condition, one.baseline)) in asked]
    levels = {name for one in every for name in (one.condition, one.baseline)}
    if len(levels) <= MOST_PAIRS or question.baseline is not None:
        return every
    leader = found.ranks[0].condition if found.ranks else every[0].baseline
    return [one for one in every if leader in (one.condition, one.baseline)]
