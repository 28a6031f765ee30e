"""Chooses what `compare` and `summarize` show: the answer first, and then only what concerns the question."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from misstep.analysis.differences import Difference
from misstep.analysis.link import Link
from misstep.analysis.metrics import EPISODE_LAPSES, HEADLINE, LAPSES, METRICS, PREFIXES, SKILLS, WASTE, error_kinds
from misstep.analysis.pairing import unassisted
from misstep.analysis.summary import Basis, Estimate, basis
from misstep.analysis.table import Table
from misstep.reporting.sentences import tables
from misstep.reporting.sentences.comparison import Comparison
from misstep.reporting.sentences.findings import MOST_PAIRS, diagnoses
from misstep.reporting.sentences.results import MECHANICAL, disagreement
from misstep.reporting.table import Block, ResultTable, count_legend

_LAPSES = (
    "A lapse is an agent's errors divided by those that random moves would make. The mixed lapse is for moves where "
    "it could either explore or do a ready task."
)
_METRICS_A_TABLE = 3
_MOST_NOISE_LINES = 6
_MOST_MISSES = 3  # of each kind, for each agent
_MOST_REFUSALS = 10
_MOST_SETTINGS = 6  # with more, the fits for each setting are shown only on request


@dataclass(frozen=True)
class Question:
    """What the user asked `compare` for. `groups` split the summary, and the levels of `by` are compared."""

    groups: list[str]
    by: str
    metrics: list[str] | None  # None if the user named none
    baseline: Any
    aggregate: str
    details: bool

    def concerns(self, *metrics: str) -> bool:
        return self.metrics is None or any(name in self.metrics for name in metrics)


def default_tables(table: Table) -> list[Sequence[str]]:
    """The metrics in each of the tables that are shown if the user names no metric."""
    if table.holds_probes:
        return [LAPSES]
    outcomes = list(dict.fromkeys([table.outcome, "success"]))
    if table.holds_logs:
        return [[*outcomes, "found_share", "used_share", "looping"], ["steps", "tokens", "cost"]]
    if unassisted(table) is not table:  # help takes over some moves, so rates over the agent's own are not comparable
        return [[*outcomes, "episode_wasted_share", "assisted_share"]]
    kinds = error_kinds("union")
    split = any((table.numbers(kind.replace("error_rate", "errors")) > 0).any() for kind in kinds[:2])
    return [[*outcomes, *EPISODE_LAPSES], [*HEADLINE[1:], WASTE[0]], *([kinds] if split else [])]


def _summary_tables(
    estimates: Sequence[Estimate], whole: Basis, layout: Iterable[Sequence[str]] | None = None
) -> list[ResultTable]:
    """A table for each list of metrics in `layout`. By default, every metric that has a value is shown."""
    measured = {one.metric for one in estimates if one.value is not None}
    names = [name for name in dict.fromkeys(one.metric for one in estimates) if name in measured]
    parts = [names[start : start + _METRICS_A_TABLE] for start in range(0, len(names), _METRICS_A_TABLE)]
    return [table for part in layout or parts if (table := tables.estimate_table(estimates, part, whole))]


def _comparable(estimates: Sequence[Estimate]) -> list[Estimate]:
    """With several groups, leaves out the metrics that must be paired, since side by side they can mislead."""
    several = len({tuple(one.group.values()) for one in estimates}) > 1
    return [one for one in estimates if not (several and METRICS[one.metric].paired_only)]


def _with_legend(blocks: Iterable[Block], note: str, whole: Basis) -> str:
    marked = any(isinstance(one, ResultTable) and one.has_own_counts for one in blocks)
    return f"{note} {count_legend(whole)}" if marked else note


def summary_screen(estimates: Sequence[Estimate], table: Table, aggregate: str, *, named: bool) -> list[Block]:
    """What a notebook shows for `summarize`. `named` says whether the user chose the metrics."""
    shown = _summary_tables(estimates if named else _comparable(estimates), whole := basis(table))
    causes = diagnoses(table, "condition") if table.holds_logs and not named else ()
    return [*causes, *shown, _with_legend(shown, tables.method_note(table, aggregate), whole)]


def screen(found: Comparison, question: Question, table: Table) -> list[Block]:
    """What `compare` shows for one kind of row. An empty string is a blank line."""
    whole, by, details = basis(table), question.by, question.details
    lines = found.findings if question.metrics is None else list(_about_metrics(found, question))
    blocks: list[Block] = [*lines, ""] if lines else []
    estimates = _comparable(found.summary) if len(table.levels(by)) > 1 else found.summary
    shown = _summary_tables(estimates, whole, None if details or question.metrics else default_tables(table))
    if question.metrics is None:
        causes = [tables.cause_table(found.causes, by)] if any(one.has_references for one in found.causes) else []
        misses = tables.miss_table(found.misses, len(found.misses) if details else _MOST_MISSES, by)
        refusals = [one for one in found.refusals if one.times > 1][: None if details else _MOST_REFUSALS]
        shown = [*causes, misses, *shown, tables.refusal_table(refusals, by)]
    blocks += [block for one in shown if one.rows for block in (one, "")]
    blocks += _differences(found, question, whole, table.outcome)
    effects = any(one.factor for one in found.answers)
    if details or question.metrics:
        blocks += [one.sentence for one in found.noise]
    elif not effects and len(table.levels()) <= _MOST_NOISE_LINES:
        blocks += [one.sentence for one in found.noise if one.varying and one.metric not in HEADLINE[1:]]
    if details or not effects:
        blocks += _fits([link for link in found.links if question.concerns(link.metric)], details)
    note = f"{_LAPSES} {found.notes[0]}" if any("mixed lapse" in one.headers for one in shown) else found.notes[0]
    return [*blocks, *found.notes[1:], _with_legend(blocks, note, whole)]


def _fits(links: Sequence[Link], details: bool) -> Iterator[Block]:
    """A sentence for each fit over all settings, and a table of the fits for each setting."""
    yield from (link.sentence.replace(f" {MECHANICAL}", "") for link in links if link.setting is None)
    each = [link for link in links if link.setting is not None]
    if each and (details or len({link.setting for link in each}) <= _MOST_SETTINGS):
        yield from ("", tables.fit_table(each), "")
    if links:
        yield MECHANICAL


def _about_metrics(found: Comparison, question: Question) -> Iterator[str]:
    """The sentences that are still needed if the user names metrics, so that their differences are not misread."""
    told = [one for one in found.answers if one.factor or len(found.answers) <= MOST_PAIRS or question.baseline]
    pooled = question.by != "condition"
    if question.concerns("success", *EPISODE_LAPSES, *LAPSES):
        yield from (one.sentence for one in told if one.factor and pooled)
    rates = zip(SKILLS, HEADLINE[1:], PREFIXES, strict=False)
    yield from disagreement(told, [scope for scope, *names in rates if question.concerns(*names)])
    if question.concerns("success"):
        yield from (one.sentence for one in found.bottlenecks)


def _differences(found: Comparison, question: Question, whole: Basis, outcome: str) -> Iterator[Block]:
    shown = _shown(found, question, outcome)
    for _, group in groupby(shown, lambda one: one.metric):
        if len(same_metric := list(group)) <= MOST_PAIRS:
            yield from (one.sentence for one in same_metric)
        else:
            yield tables.difference_table(same_metric, whole)
        yield ""
    if any(one.comparisons > 1 for one in shown):
        more = " --details shows every pair." if question.metrics and len(shown) < len(found.differences) else ""
        yield f"Each interval is for one pair, but the tests are corrected for all comparisons (Holm's method).{more}"


def _shown(found: Comparison, question: Question, outcome: str) -> list[Difference]:
    """Chooses the differences to show, so that without `details` the output grows linearly with the conditions."""
    every = list(found.differences)
    if question.details:
        return every
    many = len(found.answers) > MOST_PAIRS and question.baseline is None
    effects = any(one.factor for one in found.answers)
    pooled = effects and question.by != "condition"
    if question.metrics is None:
        # The findings already cover each pair, unless there are too many pairs, or pooling was asked for.
        if not (many and not effects) and not (pooled and len(found.answers) > 1):
            return []
        skills = () if pooled else (*LAPSES, "found_share", "used_share")
        every = [one for one in every if one.n and one.metric in (outcome, *skills)]
    asked = {frozenset((one.condition, one.baseline)) for one in found.answers}
    if effects and not pooled:
        return [one for one in every if frozenset((one.condition, one.baseline)) in asked]
    levels = {name for one in every for name in (one.condition, one.baseline)}
    if len(levels) <= MOST_PAIRS or question.baseline is not None:
        return every
    leader = found.ranks[0].condition if found.ranks else every[0].baseline
    return [one for one in every if leader in (one.condition, one.baseline)]
