"""Summaries with intervals, paired comparisons, and the gate."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from misstep.analysis import summary
from misstep.analysis.answers import answers
from misstep.analysis.bottleneck import bottlenecks
from misstep.analysis.contrasts import baseline_pairs, confounds
from misstep.analysis.counts import count_causes, group_misses, most_refused
from misstep.analysis.differences import Difference, differences, rank
from misstep.analysis.gate import gate
from misstep.analysis.link import FEWEST_AGENTS, success_link, success_links
from misstep.analysis.metrics import HEADLINE, LAPSES, NEED_SHARES, PREFIXES, metrics_for, offers
from misstep.analysis.pairing import PLAYERS, check_pairable, described, roles, unassisted, varied, without_references
from misstep.analysis.summary import Estimate, repeat_noise
from misstep.analysis.table import Row, Table
from misstep.api.rows import gather_rows, keep_only, require_fields, sources_of, unread_in, with_baseline_run
from misstep.core.diagnosis import LOGS
from misstep.errors import InputError
from misstep.io.text import listed
from misstep.reporting.sentences.cautions import cautions, left_unvaried, namesakes, not_read
from misstep.reporting.sentences.comparison import Comparison as Comparison
from misstep.reporting.sentences.comparison import Results as Results
from misstep.reporting.sentences.findings import diagnoses, findings
from misstep.reporting.sentences.screen import (
    Question,
    default_tables,
    fair_side_by_side,
    screen,
    summary_tables,
    with_legend,
)
from misstep.reporting.sentences.tables import pairing_note

_log = logging.getLogger("misstep")
Names = str | Sequence[str]


def summarize(
    runs: Any,
    *,
    by: Names = "condition",
    metrics: Names | None = None,
    aggregate: str = "mean",
    rules: str | None = None,
) -> Results[Estimate]:
    """Each metric with its 95% interval, for each group of finished episodes or probes. Warnings are logged.

    Parameters
    ----------
    runs
        A run file's path, a `Run`, a list of rows, a data frame, or a list of these.
    by
        The fields to group by.
    metrics
        The names of metrics, or of numeric fields of the rows. By default, all metrics.
    aggregate
        mean or pooled.
    rules
        Scores the stored moves again, under "released" or "written".

    Examples
    --------
    >>> misstep.summarize("run.db", by=["agent", "task_level"], metrics="success").frame()
    """
    found: Results[Estimate] = Results()
    found.screen = []
    _warn(not_read(unread_in(sources := sources_of(runs))))
    for table, names in _tables(*gather_rows(sources, rules), metrics):
        estimates, basis = summary.summarize(table, by=by, metrics=names, aggregate=aggregate), summary.basis(table)
        found += estimates
        tables = summary_tables(estimates if names else fair_side_by_side(estimates), basis)
        found.screen += diagnoses(table, "condition") if table.holds_logs and not names else []
        found.screen += [*tables, with_legend(tables, summary.method_note(table, aggregate), basis)]
        _warn(namesakes(table, _listed(by)) + cautions(table, metrics=names, aggregate=aggregate))
    return found


def compare(
    runs: Any,
    *,
    by: Names = "condition",
    metrics: Names | None = None,
    baseline: Any = None,
    margin: float | None = None,
    only: Names | None = None,
    aggregate: str = "mean",
    rules: str | None = None,
    details: bool = False,
    outcome: str = "success",
) -> Comparison:
    """Describes each condition on all of its episodes, and compares each two on what those two have in common.

    Where a factor varies, `answers` and `findings` give its effect within each agent. For diagnosed logs, `causes`
    says how the failures split, and `misses` what was most often missed.

    Parameters
    ----------
    runs, metrics, aggregate, rules
        As for `summarize`.
    by
        A factor, whose levels are then pooled over the agents. A property of the world splits the summary instead.
    baseline
        What to compare with: a condition, a level of `by`, or a run file.
    margin
        With a baseline, makes this a gate: see `verdict`.
    only
        Keeps these conditions or agents, and a baseline condition.
    details
        Shows every metric and every pair, and warns about them all.
    outcome
        The metric or numeric field that says how well an episode went, such as "progression". More must be better.

    Examples
    --------
    >>> for answer in misstep.compare("run.db").answers:
    ...     print(answer.sentence)
    """
    if margin is not None and baseline is None:
        raise InputError("a margin needs a baseline. Add --baseline with a condition or a run file.")
    sources, baseline_run = with_baseline_run(sources_of(runs), baseline)
    episodes, probes = gather_rows(sources, rules)
    if only:
        episodes, probes = keep_only(_listed(only), baseline, episodes, probes)
    tables = _tables(episodes, probes, metrics, outcome)
    if margin is not None:
        if sum(not table.holds_probes for table, _ in tables) > 1:
            raise InputError("one gate cannot check both logs and episodes in an environment. Run a gate for each.")
        if metrics and len(tables) > 1:
            raise InputError("one gate cannot check both episodes and probes. Run a gate for each.")
        del tables[1:]
    found, unread = Comparison(), unread_in(sources)
    found.warnings += _warn(not_read(unread))
    for table, names in tables:
        question = Question(*roles(table, _listed(by)), names, baseline_run or baseline, aggregate, details)
        table, fixed = varied(table, question.by)
        found.warnings += _warn(left_unvaried(fixed, question.by))
        pairs = None if baseline is None else baseline_pairs(table, question.by, question.baseline)
        if pairs is not None and margin is not None:
            names = names or _gated_by_default(table)
            found.checks += gate(
                table, pairs, metrics=names, margin=margin, by=question.by, aggregate=aggregate, unread=len(unread)
            )
            used = listed(dict.fromkeys(check.aggregate for check in found.checks))
            looks = " Intervals are widened to hold wherever the run stopped." if table.may_stop_early else ""
            if not table.holds_logs:
                found.notes.append(f"Rules: {table.rules or 'not recorded'}. Aggregation: {used}.{looks}")
            found.screen += [*(check.sentence for check in found.checks), *found.notes]
        elif table:
            found.screen += [""] if found.screen else []
            found.extend(_describe(table, question, pairs))
        if not (names or details):
            names = [name for shown in default_tables(table) for name in shown]
        warnings = cautions(table, by=question.by, metrics=names, aggregate=aggregate)
        found.warnings += _warn(namesakes(table, question.groups) + warnings)
    if not (found.checks or found.summary):
        raise InputError("nothing has finished yet, so there is nothing to compare. Resume the run first.")
    return found


def _gated_by_default(table: Table) -> list[str]:
    """The outcome. Logs that have none are gated on their needs, or without those on looping."""
    if table.holds_probes:
        return list(LAPSES)
    if not table.holds_logs or summary.estimate(table, table.outcome).n:
        return [table.outcome]
    return list(NEED_SHARES) if summary.estimate(table, NEED_SHARES[0]).n else ["looping"]


def _describe(every: Table, question: Question, pairs: list[tuple[Any, Any]] | None) -> Comparison:
    by, metrics, aggregate = question.by, question.metrics, question.aggregate
    check_pairable(table := described(every, by=by), by)
    unpaired = None if metrics is None else [name for name in metrics if name not in PREFIXES]
    found = Comparison()
    found.summary += summary.summarize(table, by=question.groups, metrics=unpaired or None, aggregate=aggregate)
    found.answers += answers(every, by=by, baseline=question.baseline, aggregate=aggregate)
    gaps = differences(table, by=by, metrics=metrics, baseline=question.baseline, pairs=pairs, aggregate=aggregate)
    found.differences += gaps if by in PLAYERS else _with_confounds(gaps, table, by)
    found.noise += repeat_noise(table, metrics=unpaired, aggregate=aggregate)
    found.bottlenecks += bottlenecks(table, aggregate=aggregate)
    found.notes.append(f"{pairing_note(table, by)} {summary.method_note(table, aggregate)}".strip())
    found.findings += findings(table, aggregate=aggregate, by=by, baseline=question.baseline, answered=found.answers)
    for name in LAPSES if table.holds_probes else [table.outcome]:
        found.ranks += rank(table, name, by=by, aggregate=aggregate)
    if table.holds_logs:
        found.causes += count_causes(table, by)
        found.misses += group_misses(table, by)
    elif not table.holds_probes:
        found.refusals += most_refused(table, by=by)
        found.links += success_links(table, by=by, aggregate=aggregate)
        found.notes += _why_no_fit(table, question)
    found.screen += screen(found, question, table)
    return found


def _why_no_fit(table: Table, question: Question) -> list[str]:
    """Said only where a fit was asked for, and there are enough agents to expect one."""
    reasons = []
    if len(without_references(unassisted(table)).levels(question.by)) >= FEWEST_AGENTS:
        for name in (name for name in HEADLINE[1:] if question.details or name in (question.metrics or ())):
            try:
                success_link(table, name, by=question.by, aggregate=question.aggregate)
            except InputError as refusal:
                reasons.append(f"No R²: {refusal}")
    return list(dict.fromkeys(reasons))


def _with_confounds(gaps: list[Difference], table: Table, by: str) -> list[Difference]:
    """A pooled difference must not pass for the factor's effect where more than the factor differs."""
    levels = table.levels(by)
    pairs = {(one.condition, one.baseline) for one in gaps}
    others = {pair: confounds([levels[name] for name in pair], by) for pair in pairs}
    return [
        replace(one, sentence=f"{one.sentence} They also differ in {listed(also)}, so this is not the effect of {by}.")
        if (also := others[one.condition, one.baseline])
        else one
        for one in gaps
    ]


def _warn(warnings: list[str]) -> list[str]:
    for warning in warnings:
        _log.warning("%s", warning)
    return warnings


def _listed(names: Names) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names))


def _tables(
    episodes: Sequence[Row], probes: Sequence[Row], metrics: Names | None, outcome: str = "success"
) -> list[tuple[Table, list[str] | None]]:
    """The episodes in environments, the diagnosed logs and the probes, each with the metrics asked of it."""
    if not (episodes or probes):
        raise InputError("there are no episodes and no probes to analyse. Make some with `misstep run`.")
    require_fields(episodes, probes)
    kinds = ([row for row in episodes if (row.get("env") == LOGS) == logged] for logged in (False, True))
    tables = [Table.of(rows, outcome) for rows in kinds if rows] + ([Table.of(probes)] if probes else [])
    if outcome != "success" and metrics_for(tables[0], outcome)[0].better != "higher":
        raise InputError(f"more of an outcome must be better, which is not so for {outcome}. Use --metric {outcome}.")
    if not metrics:
        return [(table, None) for table in tables]
    asked: dict[Table, list[str]] = {table: [] for table in tables}
    for name in _listed(metrics):
        # A metric goes to the first kind of row that has it. If none has, asking for it explains the fix.
        table = next((table for table in tables if offers(table, name)), tables[0])
        asked[table].append(metrics_for(table, name)[0].name)
    return [(table, names) for table, names in asked.items() if names]
