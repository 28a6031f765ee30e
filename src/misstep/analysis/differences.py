"""Differences between conditions, under the one correction that sentences, stars and tables all use."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

from misstep.analysis import contrasts, intervals
from misstep.analysis.clusters import aggregation_of, usable
from misstep.analysis.conditions import show_level
from misstep.analysis.contrasts import against
from misstep.analysis.intervals import ALPHA
from misstep.analysis.looks import RULE_FIELD
from misstep.analysis.matching import Matched, contrast_within, match
from misstep.analysis.metrics import (
    EPISODE_LAPSES,
    HEADLINE,
    LAPSES,
    METRICS,
    NEED_SHARES,
    PREFIXES,
    STYLE,
    WASTE,
    Metric,
    Parts,
    metrics_for,
    skills_for,
)
from misstep.analysis.pairing import described, unassisted, was_cut_short, without_references
from misstep.analysis.summary import Estimate, estimate, summarize
from misstep.analysis.table import Rows, Table, cached_on_table
from misstep.io.text import count

Names = tuple[Any, Any]  # a condition, and its baseline

_MIXED_RATES = (*HEADLINE[1:], *PREFIXES)


@dataclass(frozen=True)
class Difference:
    """`condition` minus `baseline` on one metric, over `n` shared worlds or probes.

    `low` and `high` are this one difference's 95% interval. `p_adjusted` is corrected over `comparisons` tests,
    as a rule the pairs on the metric, and decides `distinguishable`. `n_needed` is about how many worlds or probes to
    run to show a true difference of this size four times in five; it is None if they are told apart already, or equal.
    If `paired` is false, the two share too few worlds, and are compared within settings on `n` worlds in all.
    """

    condition: Any
    baseline: Any
    metric: str
    value: float | None
    baseline_value: float | None
    difference: float | None
    low: float | None
    high: float | None
    p_value: float | None
    p_adjusted: float | None
    distinguishable: bool
    n: int
    n_needed: int | None
    clusters: int
    aggregate: str
    rules: str | None
    sentence: str
    comparisons: int = 1
    paired: bool = True

    def row(self) -> dict[str, Any]:
        return asdict(self)


def default_metrics(table: Table) -> list[str]:
    """The outcome, the paper's rates whole and on equal prefixes, and what the rows have of skills, waste and style."""
    if table.holds_probes:
        return list(LAPSES)
    further = (*NEED_SHARES, "looping") if table.holds_logs else (*EPISODE_LAPSES, WASTE[0], STYLE)
    rates = () if table.holds_logs else (*HEADLINE[1:], *PREFIXES)
    return [table.outcome, *rates, *(name for name in further if usable(METRICS[name].read(table)).any())]


def differences(
    rows: Rows,
    *,
    by: str = "condition",
    metrics: str | Iterable[str] | None = None,
    baseline: Any = None,
    pairs: Iterable[Names] | None = None,
    asked: Iterable[Names] | None = None,
    aggregate: str = "mean",
) -> list[Difference]:
    """Every pair of levels of `by`, or each against `baseline`, or the given (condition, baseline) `pairs`.

    A test is corrected over its whole family, whichever pairs and metrics are requested, so it always gives the same
    answer. The skills' metrics share a family. The pairs fall into families by `_families`; `asked` are the pairs
    that the question is about, by default those of `contrasts.asked`.
    Fewer than two levels give an empty list. Two levels that cannot be compared give a Difference with no values.
    """
    table = described(rows, by=by)
    aggregate = aggregation_of(table, aggregate)
    chosen, levels = metrics_for(table, metrics or default_metrics(table)), table.levels(by)
    if len(levels) < 2:
        return []
    every = [two[::-1] for two in combinations(levels, 2)]
    if pairs is None:
        pairs = every if baseline is None else against(baseline, list(levels), by)
    pairs = [(one, other) for one, other in pairs if one in levels and other in levels]
    family_of = _families(table, by, _asked_by_default(table, by, baseline) if asked is None else asked)
    members: dict[Hashable, list[Names]] = {family_of(names): [] for names in pairs}
    for names in {frozenset(names): names for names in (*every, *pairs)}.values():
        members.get(family_of(names), []).append(names)

    corrected: dict[tuple[str, frozenset[Any]], tuple[float, int]] = {}
    for together in dict.fromkeys(_corrected_with(table, metric.name) for metric in chosen):
        for family in members.values():
            p_values = {
                (name, frozenset(names)): matched.contrast.p_value
                for name in together
                for names in family
                if (matched := _measure(table, by, names, name, aggregate))
            }
            for test, adjusted in zip(p_values, intervals.holm(list(p_values.values())), strict=True):
                corrected[test] = adjusted, len(p_values)
    return [
        _difference(table, by, names, metric, aggregate, *corrected.get((metric.name, frozenset(names)), (None, 1)))
        for metric in chosen
        for names in pairs
    ]


@cached_on_table
def _measure(table: Table, by: str, names: Names, metric: str, aggregate: str) -> Matched | None:
    first, second = (table.levels(by)[name] for name in names)
    return match(first, second, METRICS[metric], aggregate, must_pair=was_cut_short(table))


@cached_on_table
def _difference(
    table: Table, by: str, names: Names, metric: Metric, aggregate: str, p_adjusted: float | None, tests: int
) -> Difference:
    matched = _measure(table, by, names, metric.name, aggregate)
    return describe(names, metric, matched, table, aggregate, p_adjusted, tests, by)


@cached_on_table
def _corrected_with(table: Table, metric: str) -> tuple[str, ...]:
    """Each skill is one more chance to name a wrong one. A run's stopping rule chose its own metric beforehand."""
    chosen_beforehand = set(table.values(RULE_FIELD)) if table.may_stop_early else set()
    skills = tuple(name for name in skills_for(table).values() if name not in chosen_beforehand)
    return skills if metric in skills else (metric,)


def _asked_by_default(table: Table, by: str, baseline: Any) -> list[Names]:
    field, pairs = contrasts.asked(table, by, baseline)
    return [(pair.condition, pair.baseline) for pair in pairs if field == by]


def _families(table: Table, by: str, asked: Iterable[Names]) -> Callable[[Names], Hashable]:
    """Pairs are corrected apart if they differ in being asked about, or in having a reference or an assisted agent.

    What each kind of help buys is a family of its own.
    """
    wanted, rivals = set(map(frozenset, asked)), without_references(unassisted(table)).levels(by).keys()
    helped = {frozenset(names) for names in help_pairs(table)} if by == "condition" else set()
    return lambda names: "help" if (two := frozenset(names)) in helped else (two in wanted, rivals >= two)


@cached_on_table
def help_pairs(table: Table) -> list[Names]:
    """Each assisted condition, with the same condition unassisted."""
    if unassisted(table) is table:
        return []
    return [(pair.condition, pair.baseline) for pair in contrasts.effects(table, "assist")]


def describe(
    names: tuple[Any, Any],
    metric: Metric,
    paired: Matched | None,
    table: Table,
    aggregate: str,
    p_adjusted: float | None = None,
    tests: int = 1,
    by: str = "condition",
) -> Difference:
    """The Difference for one pair, which is one of `tests` on its metric."""
    aggregate, shown = metric.aggregation(aggregate), [show_level(name, by) for name in names]
    if paired is None:
        sentence = f"{shown[0]} and {shown[1]} have no {table.unit} on which both have a value for {metric.title}."
        nothing = (None,) * 7
        return Difference(*names, metric.name, *nothing, False, 0, None, 0, aggregate, table.rules, sentence)
    contrast = paired.contrast
    p_adjusted = contrast.p_value if p_adjusted is None else p_adjusted
    distinguishable = p_adjusted < ALPHA
    found = Difference(
        *names,
        metric.name,
        paired.value,
        paired.baseline_value,
        contrast.value,
        *contrast.interval(),
        p_value=contrast.p_value,
        p_adjusted=p_adjusted,
        distinguishable=distinguishable,
        n=paired.n,
        n_needed=None if distinguishable else paired.needed(abs(contrast.value), ALPHA / tests),
        clusters=contrast.clusters,
        aggregate=aggregate,
        rules=table.rules,
        sentence="",
        comparisons=tests,
        paired=paired.paired,
    )
    return replace(found, sentence=_sentence(found, metric, table.unit, *shown))


def show_gap(metric: Metric, gap: float | None, low: float | None, high: float | None) -> str:
    """As in "+12.0 points, 95% interval +3.1 to +20.9"."""
    limits = metric.show_interval(low, high, difference=True)
    points = " points" if metric.kind == "share" else ""
    return f"{metric.show(gap, difference=True)}{points}, {'' if low is None else '95% interval '}{limits}"


def show_figures(found: Difference, unit: str) -> str:
    metric = METRICS[found.metric]
    where = f"on {count(found.n, unit)}" + ("" if found.paired else ", unpaired within settings")
    if metric.name == "used_share":
        where = f"of the needs that both found, {where}"
    return (
        f"{metric.show(found.value)} against {metric.show(found.baseline_value)} {where} "
        f"({show_gap(metric, found.difference, found.low, found.high)})"
    )


def _sentence(found: Difference, metric: Metric, unit: str, name: str, baseline: str) -> str:
    figures = show_figures(found, unit)
    if found.distinguishable:
        side = "higher" if (found.difference or 0) > 0 else "lower"
        note = " This rate mixes the skills; the lapses say which differs." if metric.name in _MIXED_RATES else ""
        return f"{name} is {side} than {baseline} on {metric.title}: {figures}.{note}"
    sentence = f"The data cannot tell {name} from {baseline} on {metric.title}"
    if found.p_value is not None and found.p_value < ALPHA:
        sentence += f", after correcting for {found.comparisons} comparisons"
    sentence += f": {figures}."
    if found.n_needed:
        sentence += f" A true difference of this size would take a run of about {count(found.n_needed, unit)} to show."
    return sentence


def against_chance(rows: Rows, *, aggregate: str = "mean", metrics: Iterable[str] = HEADLINE[1:]) -> list[Difference]:
    """Each condition's error rates, or lapses, minus chance.

    One is `distinguishable` only if its own interval also leaves out chance, so that no table contradicts it.
    """
    table = Table.of(rows)
    found = []
    for metric in (METRICS[name] for name in metrics):
        measured = {}
        for name, part in table.levels().items():
            made, chance = metric.read(part), _by_chance(part, metric)
            kept = usable(made) & usable(chance)
            if matched := contrast_within(part, metric, (made, kept), (chance, kept), aggregate):
                measured[name] = matched
        adjusted = intervals.holm([matched.contrast.p_value for matched in measured.values()])
        for (name, matched), p_adjusted in zip(measured.items(), adjusted, strict=True):
            own = estimate(table.levels()[name], metric.name, aggregate=aggregate)
            if own.low is None or own.high is None or own.low <= matched.baseline_value <= own.high:
                p_adjusted = max(p_adjusted, intervals.ALPHA)
            found.append(describe((name, "chance"), metric, matched, table, aggregate, p_adjusted, len(measured)))
    return found


def _by_chance(table: Table, metric: Metric) -> Parts:
    if metric.kind != "lapse":
        return METRICS[f"chance_{metric.name}"].read(table)
    parts = metric.read(table)
    return parts._replace(amount=parts.opportunities)


@dataclass(frozen=True)
class Rank:
    """`rank` is 1 plus the number of conditions shown to be better. `tied_with` lists those not told apart from it."""

    condition: Any
    rank: int
    tied_with: tuple[Any, ...]
    estimate: Estimate

    def row(self) -> dict[str, Any]:
        return {"rank": self.rank, **self.estimate.row(), "tied_with": list(self.tied_with)}


def rank(rows: Rows, metric: str, *, by: str = "condition", aggregate: str = "mean") -> list[Rank]:
    """Best first. Each level is described on its own episodes, and is set against each other by `differences`.

    Rank on success or on a lapse. Error rates describe behaviour, and each agent makes its own denominators.
    """
    if not (table := described(rows, by=by)):
        return []
    sign = -1 if metrics_for(table, metric)[0].better == "higher" else 1
    estimates = [one for one in summarize(table, by=by, metrics=metric, aggregate=aggregate) if one.value is not None]
    estimates.sort(key=lambda one: sign * (one.value or 0))
    names = [one.group[by] for one in estimates]
    gaps = differences(table, by=by, metrics=metric, aggregate=aggregate)
    tied = {frozenset((one.condition, one.baseline)) for one in gaps if one.n and not one.distinguishable}
    beaten = {
        (one.condition, one.baseline) if sign * (one.difference or 0) > 0 else (one.baseline, one.condition)
        for one in gaps
        if one.distinguishable
    }
    ranks = [
        Rank(
            name,
            1 + sum((name, other) in beaten for other in names),
            tuple(other for other in names if frozenset((name, other)) in tied),
            one,
        )
        for name, one in zip(names, estimates, strict=True)
    ]
    return sorted(ranks, key=lambda one: one.rank)
