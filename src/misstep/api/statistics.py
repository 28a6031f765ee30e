"""The public functions `summarize` and `compare`."""

import logging
from collections.abc import Sequence
from typing import Any

from misstep.analysis import summary
from misstep.analysis.answers import answers
from misstep.analysis.bottleneck import bottlenecks
from misstep.analysis.contrasts import baseline_pairs
from misstep.analysis.counts import count_causes, group_misses, most_refused
from misstep.analysis.differences import differences, rank
from misstep.analysis.gate import gate
from misstep.analysis.link import FEWEST_AGENTS, success_link, success_links
from misstep.analysis.metrics import HEADLINE, LAPSES, NEED_SHARES, PREFIXES, metrics_for, offers
from misstep.analysis.pairing import PLAYERS, check_pairable, described, roles, unassisted, varied, without_references
from misstep.analysis.table import Row, Table
from misstep.api.rows import gather_rows, keep_only, require_fields, sources_of, unread_in, with_baseline_run
from misstep.core.diagnosis import LOGS
from misstep.errors import InputError
from misstep.reporting.sentences.cautions import cautions, left_unvaried, namesakes, not_read
from misstep.reporting.sentences.comparison import Comparison, Results
from misstep.reporting.sentences.findings import findings
from misstep.reporting.sentences.results import answers_with_sentences, with_confounds, with_sentences
from misstep.reporting.sentences.screen import Question, default_tables, screen, summary_screen
from misstep.reporting.sentences.tables import gate_note, method_note, pairing_note

_log = logging.getLogger("misstep")
Names = str | Sequence[str]


def summarize(
    runs: Any,
    *,
    by: Names = "condition",
    metrics: Names | None = None,
    aggregate: str = "mean",
    rules: str | None = None,
) -> Results[summary.Estimate]:
    """Estimates each metric, with its 95% interval, for each group of episodes or probes. It logs any warnings.

    Parameters
    ----------
    runs
        The path of a run file, a `Run`, a list of rows, a data frame, or a list of these.
    by
        The fields to group by.
    metrics
        The names of metrics, or of numeric fields of the rows. By default, all metrics.
    aggregate
        "mean" (worlds, and then settings, count equally) or "pooled" (all errors over all eligible steps).
    rules
        Score the stored moves again under these rules: "released" or "written".

    Returns
    -------
    Results of Estimate
        One estimate for each group and metric.

    Examples
    --------
    >>> misstep.summarize("run.db", by=["agent", "task_level"], metrics="success").frame()
    """
    found: Results[summary.Estimate] = Results()
    found.screen = []
    _warn(not_read(unread_in(sources := sources_of(runs))))
    for table, names in _tables(*gather_rows(sources, rules), metrics):
        found += (estimates := summary.summarize(table, by=by, metrics=names, aggregate=aggregate))
        found.screen += summary_screen(estimates, table, aggregate, named=bool(names))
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
    """Compares agents or conditions, says why they failed, or checks for a regression.

    Each condition is described on all of its episodes, and each pair is compared on what the two have in common.

    Parameters
    ----------
    runs
        The path of a run file, a `Run`, a list of rows, a data frame, or a list of these.
    by
        A factor to ask about, such as memory, whose levels are then also pooled over the models; or a property of
        the world to split the summary by, such as task_level.
    metrics
        The metrics to compare, such as success, found_share, episode_exploration_lapse, or any numeric field.
    baseline
        What to compare with: a condition, a level of the field that is compared, or a run file.
    margin
        How much worse than the baseline is still acceptable, in the metric's units: 0.05 is 5 points of success.
        It turns the comparison into a gate.
    only
        Keep only these conditions or agents, and the baseline.
    aggregate
        "mean" (worlds, and then settings, count equally) or "pooled" (all errors over all eligible steps).
    rules
        Score the stored moves again under these rules: "released" or "written".
    details
        Show every pair and every metric: the four cases, style, steps, coverage, endings, tokens and cost.
    outcome
        The metric or numeric field that says how well an episode went, such as progression. More must be better.

    Returns
    -------
    Comparison
        The findings in sentences, and the numbers behind them. For a gate, see its `verdict`.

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
    found, unread, fields = Comparison(), unread_in(sources), _listed(by)
    found.warnings += _warn(not_read(unread))
    for table, names in tables:
        groups, by = roles(table, fields)
        question = Question(groups, by, names, baseline_run or baseline, aggregate, details)
        table, fixed = varied(table, by)
        found.warnings += _warn(left_unvaried(fixed, by))
        pairs = None if baseline is None else baseline_pairs(table, by, question.baseline)
        if pairs is not None and margin is not None:
            names = names or _gated_by_default(table)
            checks = gate(table, pairs, metrics=names, margin=margin, by=by, aggregate=aggregate, unread=len(unread))
            found.checks += with_sentences(checks)
            found.notes += [] if table.holds_logs else [gate_note(table, checks)]
            found.screen += [*(check.sentence for check in found.checks), *found.notes]
        elif table:
            found.screen += [""] if found.screen else []
            for name, results in vars(_describe(table, question, pairs)).items():
                getattr(found, name).extend(results)
        if not (names or details):
            names = [name for shown in default_tables(table) for name in shown]
        found.warnings += _warn(namesakes(table, groups) + cautions(table, by=by, metrics=names, aggregate=aggregate))
    if not (found.checks or found.summary):
        raise InputError("nothing has finished yet, so there is nothing to compare. Resume the run first.")
    return found


def _gated_by_default(table: Table) -> list[str]:
    """Chooses a gate's default metrics: the lapses of probes, or else the outcome, the shares of needs or looping."""
    if table.holds_probes:
        return list(LAPSES)
    if not table.holds_logs or summary.estimate(table, table.outcome).n:
        return [table.outcome]
    return list(NEED_SHARES) if summary.estimate(table, NEED_SHARES[0]).n else ["looping"]


def _describe(every: Table, question: Question, pairs: list[tuple[Any, Any]] | None) -> Comparison:
    """Compares the conditions in one kind of row."""
    by, metrics, aggregate = question.by, question.metrics, question.aggregate
    check_pairable(table := described(every, by=by), by)
    unpaired = None if metrics is None else [name for name in metrics if name not in PREFIXES]
    found = Comparison()
    found.summary += summary.summarize(table, by=question.groups, metrics=unpaired or None, aggregate=aggregate)
    answered = answers(every, by=by, baseline=question.baseline, aggregate=aggregate)
    gaps = differences(table, by=by, metrics=metrics, baseline=question.baseline, pairs=pairs, aggregate=aggregate)
    found.answers += answers_with_sentences(answered, gaps := with_sentences(gaps))
    found.differences += (one if by in PLAYERS else with_confounds(one, table) for one in gaps)
    found.noise += with_sentences(summary.repeat_noise(table, metrics=unpaired, aggregate=aggregate))
    found.bottlenecks += with_sentences(bottlenecks(table, aggregate=aggregate))
    found.notes.append(f"{pairing_note(table, by)} {method_note(table, aggregate)}".strip())
    found.findings += findings(table, aggregate=aggregate, by=by, baseline=question.baseline, answered=found.answers)
    for name in LAPSES if table.holds_probes else [table.outcome]:
        found.ranks += rank(table, name, by=by, aggregate=aggregate)
    if table.holds_logs:
        found.causes += count_causes(table, by)
        found.misses += group_misses(table, by)
    elif not table.holds_probes:
        found.refusals += most_refused(table, by=by)
        found.links += with_sentences(success_links(table, by=by, aggregate=aggregate))
        found.notes += _why_no_fit(table, question)
    found.screen += screen(found, question, table)
    return found


def _why_no_fit(table: Table, question: Question) -> list[str]:
    """Says why no line was fitted, if the user asked about an error rate and there are enough agents for a fit."""
    reasons = []
    if len(without_references(unassisted(table)).levels(question.by)) >= FEWEST_AGENTS:
        for name in (name for name in HEADLINE[1:] if question.details or name in (question.metrics or ())):
            try:
                success_link(table, name, by=question.by, aggregate=question.aggregate)
            except InputError as refusal:
                reasons.append(f"No R²: {refusal}")
    return list(dict.fromkeys(reasons))


def _warn(warnings: list[str]) -> list[str]:
    for warning in warnings:
        _log.warning("%s", warning)
    return warnings


def _listed(names: Names) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names))


def _tables(
    episodes: Sequence[Row], probes: Sequence[Row], metrics: Names | None, outcome: str = "success"
) -> list[tuple[Table, list[str] | None]]:
    """Makes a table for each kind of row (episodes, diagnosed logs, probes), with the metrics that belong to it."""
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
        # A metric goes to the first kind of row that has it. If none has it, `metrics_for` raises the error.
        table = next((table for table in tables if offers(table, name)), tables[0])
        asked[table].append(metrics_for(table, name)[0].name)
    return [(table, names) for table, names in asked.items() if names]
