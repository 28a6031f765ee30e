"""Tests the differences between conditions, corrects the tests for their number, and ranks the conditions."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from misstep.analysis import contrasts
from misstep.analysis.clusters import aggregation_of, usable
from misstep.analysis.intervals import holm
from misstep.analysis.looks import ALPHA, RULE_FIELD
from misstep.analysis.matching import Matched, contrast_within, match
from misstep.analysis.metrics import HEADLINE, METRICS, PREFIXES, STYLE, WASTE, Metric, metrics_for, skills_for
from misstep.analysis.pairing import described, unassisted, was_cut_short, without_references
from misstep.analysis.results import Result
from misstep.analysis.summary import Estimate, estimate, summarize
from misstep.analysis.table import Rows, Table, cached_on_table

Names = tuple[Any, Any]  # a condition, and its baseline


@dataclass(frozen=True, kw_only=True)
class Gap(Result):
    """The fields that a Difference and the gate's Check have in common."""

    condition: Any
    baseline: Any
    metric: str
    value: float | None = None
    baseline_value: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    n_needed: int | None = None
    aggregate: str
    rules: str | None
    sentence: str = field(default="", compare=False)
    unit: str = field(repr=False)  # what `n` counts
    by: str = field(repr=False)  # the field of which `condition` and `baseline` are levels


def gap_fields(
    names: Names, metric: Metric, matched: Matched | None, table: Table, aggregate: str, by: str, alpha: float = ALPHA
) -> dict[str, Any]:
    """The fields of a Gap for one measured pair, with an interval at the level `alpha`."""
    fields = {"condition": names[0], "baseline": names[1], "metric": metric.name, "by": by, "unit": table.unit}
    if matched:
        fields["low"], fields["high"] = matched.contrast.interval(alpha)
        fields |= {"value": matched.value, "baseline_value": matched.baseline_value}
        fields |= {"difference": matched.contrast.value, "n": matched.n}
    return fields | {"aggregate": metric.aggregation(aggregate), "rules": table.rules}


@dataclass(frozen=True, kw_only=True)
class Difference(Gap):
    """The difference between `condition` and `baseline` on one `metric`.

    Attributes
    ----------
    value, baseline_value, difference : float or None
        The two values, and the first minus the second. They are None if the two have nothing to compare.
    low, high : float or None
        The 95% interval of this one difference.
    distinguishable : bool
        Whether the two are shown to differ. That is so if `p_adjusted`, which is `p_value` corrected for the number
        of `comparisons`, is below 0.05.
    n : int
        The number of worlds, tasks or probes that were compared.
    n_needed : int or None
        For a difference that is not shown, about how large `n` must be to show it four times in five.
    paired : bool
        False if the two share too few worlds, and were compared within each setting instead.
    sentence : str
        The result in words.

    Examples
    --------
    >>> misstep.compare("run.db", metrics="success").differences[0].distinguishable
    True
    """

    p_value: float | None = None
    p_adjusted: float | None = None
    distinguishable: bool = False
    clusters: int = 0
    comparisons: int = 1
    paired: bool = True

    @property
    def direction(self) -> int:
        """1 if `condition` is shown to be higher, -1 if it is shown to be lower, and otherwise 0."""
        return 0 if not self.distinguishable else 1 if (self.difference or 0) > 0 else -1


def _default_metrics(table: Table) -> list[str]:
    """The outcome and the paper's rates, and those metrics of skill, waste and style that the rows have."""
    skills = list(skills_for(table).values())
    if table.holds_probes:
        return skills
    further = (*skills, "looping") if table.holds_logs else (*skills, WASTE[0], STYLE)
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
    """Compares every pair of levels of `by`, or each level with `baseline`, or the given (condition, baseline) `pairs`.

    Each test is corrected over its whole family of pairs (see `_families`), even those that were not requested, so
    its result does not depend on what else is shown. `asked` are the pairs that the user's question is about.
    """
    table = described(rows, by=by)
    aggregate = aggregation_of(table, aggregate)
    chosen, levels = metrics_for(table, metrics or _default_metrics(table)), table.levels(by)
    if len(levels) < 2:
        return []
    every = [two[::-1] for two in combinations(levels, 2)]
    if pairs is None:
        pairs = every if baseline is None else contrasts.against(baseline, list(levels), by)
    pairs = [(one, other) for one, other in pairs if one in levels and other in levels]
    if asked is None:
        paired_by, default = contrasts.asked(table, by, baseline)
        asked = [(pair.condition, pair.baseline) for pair in default if paired_by == by]
    family_of = _families(table, by, asked)
    members: dict[Hashable, list[Names]] = {family_of(names): [] for names in pairs}
    for names in {frozenset(names): names for names in (*every, *pairs)}.values():
        members.get(family_of(names), []).append(names)

    corrected: dict[tuple[str, frozenset[Any]], tuple[float, int]] = {}
    for together in dict.fromkeys(corrected_with(table, metric.name) for metric in chosen):
        for family in members.values():
            p_values = {
                (name, frozenset(names)): matched.contrast.p_value
                for name in together
                for names in family
                if (matched := _measure(table, by, names, name, aggregate))
            }
            for test, adjusted in zip(p_values, holm(list(p_values.values())), strict=True):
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
    return difference_of(names, metric, matched, table, aggregate, p_adjusted, tests, by)


@cached_on_table
def corrected_with(table: Table, metric: str) -> tuple[str, ...]:
    """The metrics that are corrected together with this one.

    Those of the skills form one family, since each is a further chance to name a wrong skill. The metric of a run's
    stopping rule stands alone, because it was chosen before any result was seen.
    """
    chosen_beforehand = set(table.values(RULE_FIELD)) if table.may_stop_early else set()
    skills = tuple(name for name in skills_for(table).values() if name not in chosen_beforehand)
    return skills if metric in skills else (metric,)


def _families(table: Table, by: str, asked: Iterable[Names]) -> Callable[[Names], Hashable]:
    """Returns a function that names a pair's family. The pairs of one family are corrected together.

    Pairs are in the same family if they agree on whether they were asked about, and on whether they include a
    reference agent or an assisted one. The pairs that measure the gain from help form a family of their own.
    """
    wanted, rivals = set(map(frozenset, asked)), without_references(unassisted(table)).levels(by).keys()
    helped = {frozenset(names) for names in help_pairs(table)} if by == "condition" else set()
    return lambda names: "help" if (two := frozenset(names)) in helped else (two in wanted, rivals >= two)


@cached_on_table
def help_pairs(table: Table) -> list[Names]:
    """Pairs each assisted condition with the same condition without help."""
    if unassisted(table) is table:
        return []
    return [(pair.condition, pair.baseline) for pair in contrasts.effects(table, "assist")]


def difference_of(
    names: Names,
    metric: Metric,
    matched: Matched | None,
    table: Table,
    aggregate: str,
    p_adjusted: float | None = None,
    tests: int = 1,
    by: str = "condition",
) -> Difference:
    """Makes the Difference for one measured pair, whose p-value was corrected over this many `tests`."""
    fields = gap_fields(names, metric, matched, table, aggregate, by)
    if matched is None:
        return Difference(**fields)
    contrast = matched.contrast
    p_adjusted = contrast.p_value if p_adjusted is None else p_adjusted
    return Difference(
        **fields,
        p_value=contrast.p_value,
        p_adjusted=p_adjusted,
        distinguishable=p_adjusted < ALPHA,
        n_needed=None if p_adjusted < ALPHA else matched.needed(abs(contrast.value), ALPHA / tests),
        clusters=contrast.clusters,
        comparisons=tests,
        paired=matched.paired,
    )


def worse_than_chance(table: Table, lapse: str) -> list[Any]:
    """The conditions that are shown to err more than random legal moves would have in the same states.

    The lapse's own interval must also lie above 1, so that no table contradicts the result.
    """
    p_values = {}
    for name, part in table.levels().items():
        made = METRICS[lapse].read(part)
        by_chance, kept = made._replace(amount=made.opportunities), usable(made)
        if matched := contrast_within(part, METRICS[lapse], (made, kept), (by_chance, kept), "pooled"):
            p_values[name] = matched.contrast.p_value
    return [
        name
        for name, p_adjusted in zip(p_values, holm(list(p_values.values())), strict=True)
        if p_adjusted < ALPHA and (estimate(table.levels()[name], lapse).low or 0) > 1
    ]


@dataclass(frozen=True)
class Rank(Result):
    """`rank` is 1 plus the number of conditions shown to be better. `tied_with` lists those not shown to differ."""

    condition: Any
    rank: int
    tied_with: tuple[Any, ...]
    estimate: Estimate

    def row(self) -> dict[str, Any]:
        return {"rank": self.rank, **self.estimate.row(), "tied_with": list(self.tied_with)}


def rank(rows: Rows, metric: str, *, by: str = "condition", aggregate: str = "mean") -> list[Rank]:
    """Ranks the levels of `by` on one metric, best first. Two levels tie unless `differences` tells them apart."""
    if not (table := described(rows, by=by)):
        return []
    sign = -1 if metrics_for(table, metric)[0].better == "higher" else 1
    estimates = [one for one in summarize(table, by=by, metrics=metric, aggregate=aggregate) if one.value is not None]
    estimates.sort(key=lambda one: sign * (one.value or 0))
    gaps = [one for one in differences(table, by=by, metrics=metric, aggregate=aggregate) if one.n]
    # For each ordered pair: 1 if the first is shown to be worse, -1 if it is shown to be better, and 0 for a tie.
    worse = {(one.condition, one.baseline): sign * one.direction for one in gaps}
    worse |= {(second, first): -way for (first, second), way in worse.items()}
    names, ranks = [one.group[by] for one in estimates], []
    for name, one in zip(names, estimates, strict=True):
        tied = tuple(other for other in names if worse.get((name, other)) == 0)
        ranks.append(Rank(name, 1 + sum(worse.get((name, other)) == 1 for other in names), tied, one))
    return sorted(ranks, key=lambda one: one.rank)
