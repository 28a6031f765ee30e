"""The metrics. Each is a ratio: an amount in each row, such as errors, over its opportunities, such as steps.

To add a metric that has one value for each episode, declare a column in `misstep.core.columns`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from misstep.analysis.table import Codes, Floats, Row, Table, cached_on_table
from misstep.core.columns import Column
from misstep.core.diagnosis import CAUSES
from misstep.core.row import ADDED, COLUMNS
from misstep.core.verdict import SCOPE_CASES, SKILL_CASES
from misstep.core.vocabulary import ERROR_TYPES
from misstep.errors import InputError, unknown

AGGREGATIONS = ("mean", "pooled")
ENDINGS = ("budget_exhausted", "moves_ended", "context_overflow", "output_limit", "abandoned", "lost")
FAILURE_CAUSES = ("never_found", "not_returned", "unclear", "limit_hit")
SKILLS = tuple(SKILL_CASES)
LOG_ENDINGS = ("gave_up", "hit_limit", "acted_without_evidence")
STYLE = "explore_first_share"
_READ_AS_TEXT = "Read a CSV file with dtype={'cases': str, 'errors': str, 'new_cells': str}."
_SHOWN_WHOLE = 1000
_KINDS = {"count": "amount", "share": "share", "number": "field"}  # of the metric, for each unit of a column


class Parts(NamedTuple):
    """A metric's numerator and denominator in each row. A row with a NaN, or with no opportunity, is left out.

    For a lapse, the opportunities are the errors expected by chance, and `trials` is the number of choices.
    """

    amount: Floats
    opportunities: Floats
    trials: Floats | None = None


Reader = Callable[[Table], Parts]


@dataclass(frozen=True, eq=False)
class Metric:
    """Something that can be estimated and compared, with the function that reads its parts from a table.

    `kind` is "share", "rate" (for each step), "lapse", "amount" (steps, tokens or dollars), or "field" (any number).
    `better` is "higher", "lower", or None where neither is plainly better. A `pooled` metric is by definition a ratio
    of sums, whatever aggregation is asked for. A `paired_only` metric is measured on what each agent itself reached,
    such as the worlds that it solved, so two agents' values can be compared only on what both reached.
    """

    name: str
    title: str
    kind: str
    better: str | None
    read: Reader
    pooled: bool = False
    paired_only: bool = False

    def aggregation(self, asked: str) -> str:
        return "pooled" if self.pooled else asked

    def show(self, value: float | None, difference: bool = False) -> str:
        """A value as text. A difference has a sign, and one between shares is in percentage points."""
        if value is None:
            return "-"
        sign = "+z" if difference else ""
        if self.kind == "share":
            return f"{100 * value:{sign}.1f}{'' if difference else '%'}"
        decimals = 4 if self.name == "cost" else {"rate": 3, "lapse": 2, "amount": 1, "field": 3}[self.kind]
        if self.kind in ("amount", "field") and abs(value) >= _SHOWN_WHOLE:
            decimals = 0
        return f"{value:{sign},.{decimals}f}"

    def show_margin(self, margin: float) -> str:
        return self.show(margin, difference=True).lstrip("+") + (" points" if self.kind == "share" else "")

    def check_margin(self, margin: float) -> None:
        if not 0 <= margin < np.inf:
            raise InputError(f"the margin must be a number of 0 or more, not {margin}.")
        if self.kind in ("share", "rate") and margin >= 1:
            raise InputError(
                f"{self.name} runs from 0 to 1, so a margin of {margin:g} would pass anything. "
                f"For {margin:g} percentage points, give {margin / 100:g}."
            )

    def show_interval(self, low: float | None, high: float | None, difference: bool = False) -> str:
        return "no interval" if low is None else f"{self.show(low, difference)} to {self.show(high, difference)}"


def _each(field: str) -> Reader:
    return lambda table: Parts(table.numbers(field), np.ones(len(table)))


def _equals(field: str, wanted: str) -> Reader:
    def read(table: Table) -> Parts:
        found = [row[field] == wanted if field in row else np.nan for row in table.rows]
        return Parts(np.array(found, dtype=float), np.ones(len(table)))

    return read


def _failure_cause(cause: str) -> Reader:
    def read(table: Table) -> Parts:
        parts = _equals("failure_cause", cause)(table)
        if table.holds_logs:  # without an outcome and a reference, the cause is unknown
            parts.amount[np.isnan(table.numbers("success") + table.numbers("needs"))] = np.nan
        return parts

    return read


def _needs(amount: str, opportunities: str) -> Reader:
    """Reads a share of needs. The trials of a task share one weight, so that its needs count once."""

    def read(table: Table) -> Parts:
        needs, tasks = table.numbers(opportunities), table.codes("condition", "world_id")
        trials = np.maximum(1, np.bincount(tasks, np.isfinite(needs))[tasks])
        return Parts(table.numbers(amount) / trials, needs / trials, needs)

    return read


def _episode_waste(table: Table) -> Parts:
    """Reads the steps wasted by the agent and its assistant together, which can be compared across assists."""
    unjudged = np.array([cases.count("0") if isinstance(cases, str) else 0 for cases in table.values("cases")])
    return Parts(table.numbers("episode_wasted_steps"), table.numbers("steps") - unjudged)


def _steps(table: Table, scope: str) -> Floats:
    """The steps that the agent made itself, that were judged, and that count in a scope."""
    if scope != "union":
        return table.numbers(f"{scope}_eligible_steps")
    return _own_steps(table) - np.nan_to_num(table.numbers("unjudged_steps"))


def _own_steps(table: Table) -> Floats:
    return table.numbers("steps") - np.nan_to_num(table.numbers("assisted_steps"))


def _per_own_step(field: str) -> Reader:
    return lambda table: Parts(table.numbers(field), _own_steps(table))


def _ratio(*fields: str) -> Reader:
    return lambda table: Parts(*map(table.numbers, fields))


def _per_step(field: str, scope: str = "union") -> Reader:
    return lambda table: Parts(table.numbers(field), _steps(table, scope))


def _chance(scope: str) -> Reader:
    def read(table: Table) -> Parts:
        steps = _steps(table, scope)
        return Parts(table.numbers(f"chance_{scope}_error_rate") * steps, steps)

    return read


def _coverage(table: Table) -> Parts:
    cells = np.nan_to_num(table.numbers("open_cells"), nan=1)
    return Parts(table.numbers("coverage") * cells, cells)


def _usage(field: str) -> Reader:
    def read(table: Table) -> Parts:
        used = table.numbers(field)
        # If some episodes lack the figure, a mean of the others would be misleading, so none is given.
        partial = np.any(np.isnan(used) & ((table.numbers("calls") > 0) | table.holds_logs))
        return Parts(np.full(len(table), np.nan) if partial else used, np.ones(len(table)))

    return read


def step_marks(row: Row, field: str) -> str:
    digits = "" if row.get(field) is None else row[field]
    if not isinstance(digits, str):
        raise InputError(f"the field {field!r} must be text, a digit a step. {_READ_AS_TEXT}")
    return digits


@cached_on_table
def _steps_in_cases(table: Table, cases: tuple[int, ...]) -> tuple[Codes, Codes, Codes]:
    """Joins all episodes' steps, and returns the positions of their starts, and of the cases' errors and steps."""
    marks = {field: [step_marks(row, field) for row in table.rows] for field in ("cases", "errors", "movers")}
    lengths = list(map(len, marks["cases"]))
    marks["movers"] = [movers or "A" * length for movers, length in zip(marks["movers"], lengths, strict=True)]
    if any(list(map(len, column)) != lengths for column in marks.values()):
        raise InputError(f"'cases', 'errors' and 'movers' must each have one character a step. {_READ_AS_TEXT}")
    case, error, mover = (np.frombuffer("".join(column).encode(), np.uint8) for column in marks.values())
    counted = np.logical_or.reduce([case == ord(str(number)) for number in cases]) & (mover == ord("A"))
    return np.cumsum([0, *lengths]), np.flatnonzero(counted & (error == ord("1"))), np.flatnonzero(counted)


def _in_cases(table: Table, cases: tuple[int, ...], cut: Floats | None = None) -> Parts:
    """The agent's own errors and steps in some cases, among each episode's first `cut` steps."""
    bounds, errors, steps = _steps_in_cases(table.whole, cases)
    starts, ends = bounds[table.indices], bounds[table.indices + 1]
    if cut is not None:
        ends = np.minimum(ends, starts + cut.astype(np.intp))
    return Parts(*(1.0 * (found.searchsorted(ends) - found.searchsorted(starts)) for found in (errors, steps)))


def _prefix(scope: str) -> Reader:
    """Reads an error rate after cutting each episode to the length of the shortest one on its world."""

    def read(table: Table) -> Parts:
        shortest = np.full(table.units.max(initial=0) + 1, np.inf)
        np.minimum.at(shortest, table.units, np.nan_to_num(table.numbers("steps")))
        return _in_cases(table, SCOPE_CASES[scope], shortest[table.units])

    return read


def _lapse(*skills: str) -> Reader:
    def read(table: Table) -> Parts:
        counted = np.array([skill in skills for skill in table.values("third")], dtype=bool)
        return Parts(table.numbers("error"), table.numbers("chance") * counted, np.ones(len(table)))

    return read


def _column_metric(column: Column) -> Metric:
    kind = _KINDS[column.unit or "number"]
    return Metric(column.name, column.label or column.name, kind, column.better, _each(column.name))


def _episode_metrics() -> Iterable[Metric]:
    yield _column_metric(COLUMNS["success"])
    for scope in SCOPE_CASES:
        yield Metric(f"{scope}_error_rate", f"{scope} error", "rate", "lower", _per_step(f"{scope}_errors", scope))
    for scope in SCOPE_CASES:
        for kind, label in ERROR_TYPES.items():
            title = f"errors from {label}" if scope == "union" else f"{scope} errors from {label}"
            read = _per_step(f"{scope}_{kind}_errors", scope)
            yield Metric(f"{scope}_{kind}_error_rate", title, "rate", "lower", read)
    for scope in SKILLS[:2]:
        title = f"{scope} error on equal prefixes"
        yield Metric(f"prefix_{scope}_error_rate", title, "rate", "lower", _prefix(scope), paired_only=True)
    for skill in SKILLS:
        read = _ratio(f"{skill}_choice_errors", f"{skill}_chance_errors", f"{skill}_choices")
        yield Metric(f"episode_{skill}_lapse", f"episode {skill} lapse", "lapse", "lower", read, pooled=True)
    for part, words in (("", ""), ("_exploring", " in exploring"), ("_exploiting", " in exploiting")):
        field = f"wasted{part}_steps"
        yield Metric(f"wasted{part}_share", f"steps wasted{words}", "share", "lower", _per_step(field))
        yield Metric(field, f"steps wasted{words} an episode", "amount", "lower", _each(field))
    yield Metric("episode_wasted_share", "steps wasted, whoever moved", "share", "lower", _episode_waste)
    yield Metric(STYLE, "explores first", "share", None, _ratio("mixed_stretches_explored", "mixed_stretches"), True)
    for number in (1, 2, 3, 4):
        yield Metric(
            f"case_{number}_error_rate", f"case {number} error", "rate", "lower", partial(_in_cases, cases=(number,))
        )
    for sort in ("forced", "avoidable"):
        yield Metric(f"{sort}_error_rate", f"{sort} error", "rate", "lower", _per_step(f"{sort}_errors"))
    for scope in SCOPE_CASES:
        yield Metric(f"chance_{scope}_error_rate", f"{scope} error by chance", "rate", None, _chance(scope))
    yield Metric("steps_on_success", "steps on success", "amount", "lower", _ratio("steps", "success"), False, True)
    yield _column_metric(COLUMNS["steps"])
    yield Metric("coverage", "coverage", "share", None, _coverage)
    yield Metric("invalid_rate", "invalid moves", "rate", "lower", _per_own_step("invalid_actions"))
    yield Metric("unreadable_rate", "unreadable replies", "rate", "lower", _per_own_step("unreadable_replies"))
    yield Metric("assisted_share", "moves taken over", "rate", None, _ratio("assisted_steps", "steps"))
    yield Metric("unjudged_share", "steps not judged", "share", None, _per_own_step("unjudged_steps"))
    for ending in ENDINGS:
        yield Metric(ending, ending.replace("_", " "), "share", "lower", _equals("terminated_reason", ending))
    for cause in FAILURE_CAUSES:
        yield Metric(cause, cause.replace("_", " "), "share", "lower", _failure_cause(cause))
    yield from (_column_metric(column) for column in ADDED if column.unit)


def _log_metrics() -> Iterable[Metric]:
    yield EPISODE_METRICS["success"]
    yield Metric("found_share", "needs found", "share", "higher", _needs("needs_found", "needs_with_evidence"), True)
    yield Metric("used_share", "found needs used", "share", "higher", _needs("needs_used", "needs_found"), True, True)
    yield Metric("looping", "looping", "share", "lower", _each("looping"))
    for cause in CAUSES:
        yield Metric(cause, cause.replace("_", " "), "share", "lower", _failure_cause(cause))
    for ending in LOG_ENDINGS:
        yield Metric(ending, ending.replace("_", " "), "share", "lower", _equals("ending", ending))
    yield Metric("tokens", "tokens", "amount", "lower", _usage("tokens"))
    yield from (
        EPISODE_METRICS[name] for name in ("steps", "steps_on_success", "input_tokens", "output_tokens", "cost")
    )


def _probe_metrics() -> Iterable[Metric]:
    for skill in SKILLS:
        yield Metric(f"{skill}_lapse", f"{skill} lapse", "lapse", "lower", _lapse(skill))
    yield Metric("lapse", "lapse", "lapse", "lower", _lapse(*SKILLS))
    yield Metric("invalid_share", "invalid answers", "share", "lower", _each("invalid"))
    yield Metric("unreadable_share", "unreadable answers", "share", "lower", _each("unreadable"))


_USAGE = [
    Metric(field, field.replace("_", " "), "amount", None if field == "cached_tokens" else "lower", _usage(field))
    for field in ("calls", "input_tokens", "output_tokens", "cached_tokens")
] + [Metric("cost", "cost in dollars", "amount", "lower", _usage("cost"))]
EPISODE_METRICS = {metric.name: metric for metric in (*_episode_metrics(), *_USAGE)}
PROBE_METRICS = {metric.name: metric for metric in (*_probe_metrics(), *_USAGE)}
LOG_METRICS = {metric.name: metric for metric in _log_metrics()}


@cache
def _field_metric(field: str) -> Metric:
    return Metric(field, field, "field", None, _each(field))


class _Metrics(dict[str, Metric]):
    """The metrics by name. A name that is not declared gives the mean of the numeric field of that name."""

    def __missing__(self, field: str) -> Metric:
        return _field_metric(field)


METRICS = _Metrics(LOG_METRICS | EPISODE_METRICS | PROBE_METRICS)

HEADLINE = ("success", "exploration_error_rate", "exploitation_error_rate")
PREFIXES = ("prefix_exploration_error_rate", "prefix_exploitation_error_rate")
LAPSES = tuple(f"{skill}_lapse" for skill in SKILLS)
EPISODE_LAPSES = tuple(f"episode_{skill}_lapse" for skill in SKILLS)
WASTE = ("wasted_share", "wasted_exploring_share", "wasted_exploiting_share")
NEED_SHARES = ("found_share", "used_share")


def error_kinds(scope: str) -> tuple[str, ...]:
    """The three rates that add up to a scope's error rate."""
    return tuple(f"{scope}_{kind}_error_rate" for kind in ERROR_TYPES)


def lapses_for(table: Table) -> tuple[str, ...]:
    return LAPSES if table.holds_probes else EPISODE_LAPSES


def skills_for(table: Table) -> dict[str, str]:
    """Each skill that rows of this kind can show, with the metric that measures it."""
    return dict(zip(SKILLS, NEED_SHARES if table.holds_logs else lapses_for(table), strict=False))


def declared_for(table: Table) -> dict[str, Metric]:
    return PROBE_METRICS if table.holds_probes else LOG_METRICS if table.holds_logs else EPISODE_METRICS


def offers(table: Table, name: str) -> bool:
    """Whether rows of this kind have the metric, or these rows have a field of that name."""
    return name in declared_for(table) or (name not in METRICS and table.whole.has(name))


def metrics_for(table: Table, names: str | Iterable[str]) -> list[Metric]:
    """Looks up metrics by name, and raises an InputError for one that these rows do not have."""
    return [_metric_for(table, name) for name in dict.fromkeys([names] if isinstance(names, str) else names)]


@cached_on_table
def _metric_for(table: Table, name: str) -> Metric:
    if (table or table.interrupted) and not offers(table, name):
        if name not in METRICS:
            numeric = (field for row in table.rows[:1] for field in row if isinstance(row[field], int | float))
            raise unknown("metric", name, [*declared_for(table), *numeric])
        if table.holds_logs:
            raise InputError(f"{name} is not measured on diagnosed logs. Their metrics are {', '.join(LOG_METRICS)}.")
        metric_of(name, probes=table.holds_probes)
    metric = METRICS[name]
    return replace(metric, better="higher") if name == table.outcome and metric.better is None else metric


def metric_of(name: str, *, probes: bool | None) -> Metric:
    """Looks up a metric, and checks that it is measured on probes (True), on episodes (False) or on either."""
    if name not in METRICS:
        raise unknown("metric", name, EPISODE_METRICS | PROBE_METRICS)
    if name not in EPISODE_METRICS | PROBE_METRICS:
        raise InputError(f"{name} is measured only on diagnosed logs. Make those with `misstep score --references`.")
    if probes is not None and name not in (PROBE_METRICS if probes else EPISODE_METRICS):
        needs, command, given = ("episodes", "run", "probes") if probes else ("probes", "probe", "episodes")
        twin = name.removeprefix("episode_") if probes else f"episode_{name}"
        other = f", or ask for {twin}" if name in (*LAPSES, *EPISODE_LAPSES) else ""
        raise InputError(f"{name} is measured on {needs}, and these are {given}. Use `misstep {command}`{other}.")
    return METRICS[name]
