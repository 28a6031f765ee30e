"""Decides whether conditions are worse than a baseline by more than a margin."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from misstep.analysis.clusters import aggregation_of
from misstep.analysis.conditions import show_level, value_of
from misstep.analysis.intervals import ALPHA
from misstep.analysis.matching import Matched, pair
from misstep.analysis.metrics import NEED_SHARES, Metric, metrics_for
from misstep.analysis.pairing import check_pairable, mismatch
from misstep.analysis.table import Rows, Table, distinct
from misstep.errors import InputError
from misstep.io.text import count

NO_WORSE, WORSE, INCONCLUSIVE = "no_worse", "worse", "inconclusive"


@dataclass(frozen=True)
class Check:
    """One condition against the baseline on one metric. `difference` is the condition's value minus the baseline's.

    `low` and `high` are its interval at `confidence`, which rises with the number of checks. `identical` says that
    both made the same moves, with the same result, on all of the baseline's worlds.
    """

    verdict: str
    condition: Any
    baseline: Any
    metric: str
    margin: float
    confidence: float
    aggregate: str
    rules: str | None
    sentence: str
    value: float | None = None
    baseline_value: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    n: int = 0
    n_needed: int | None = None
    identical: bool = False

    def row(self) -> dict[str, Any]:
        return asdict(self)


def overall(checks: Iterable[Check]) -> str:
    """The worst verdict."""
    verdicts = {check.verdict for check in checks}
    return WORSE if WORSE in verdicts else NO_WORSE if verdicts == {NO_WORSE} else INCONCLUSIVE


def gate(
    rows: Rows,
    pairs: Iterable[tuple[Any, Any]],
    *,
    metrics: str | Iterable[str],
    margin: float,
    by: str = "condition",
    aggregate: str = "mean",
    unread: int = 0,
) -> list[Check]:
    """Checks each (condition, baseline) pair of levels of `by` on each metric, on the worlds that the two share.

    The chance of any false "worse" is held to 2.5% over all of the checks. Nothing passes while any episode is missing
    from the comparison. `unread` is the number of episodes in the files that could not be read.
    """
    table = Table.of(rows)
    aggregate = aggregation_of(table, aggregate)
    chosen, pairs = metrics_for(table, metrics), list(pairs)
    for metric in chosen:
        if metric.better is None:
            hint = f" If more is better, add --outcome {metric.name}." if metric.kind == "field" else ""
            raise InputError(f"{metric.name} cannot be gated: neither more nor less of it is plainly better.{hint}")
        metric.check_margin(margin)
    alpha = ALPHA / max(1, len(pairs) * len(chosen))
    levels = table.levels(by)
    checks = []
    for names in pairs:
        first, second = (levels.get(name, Table([])) for name in names)
        shown = show_level(names[0], by), show_level(names[1], by)
        if first and second:
            both = first.join(second)
            if cause := mismatch(both, by):
                raise InputError(f"{shown[0]} cannot be gated against {shown[1]}: {cause}")
            check_pairable(both, by)
        interrupted = [sum(value_of(row, by) == name for row in table.interrupted) for name in names]
        for metric in chosen:
            paired = pair(first, second, metric, aggregate) if first and second else None
            if paired:
                missing = _missing(shown, (first, second), metric, interrupted, unread)
                figures = _judge(shown, metric, margin, alpha, paired, (first, second), missing)
            else:
                sentence = (
                    f"{shown[0]} and {shown[1]} have no {table.unit} on which both have a value for {metric.title}."
                )
                figures = {"verdict": INCONCLUSIVE, "sentence": f"Inconclusive: {sentence}"}
            given: dict[str, Any] = {
                "condition": names[0],
                "baseline": names[1],
                "metric": metric.name,
                "margin": margin,
            }
            method: dict[str, Any] = {
                "confidence": 1 - alpha,
                "aggregate": metric.aggregation(aggregate),
                "rules": table.rules,
            }
            checks.append(Check(**given, **method, **figures))
    return checks


def _missing(
    names: tuple[str, str], tables: tuple[Table, Table], metric: Metric, interrupted: list[int], unread: int
) -> str:
    """What keeps a check from passing, in sentences. Missing episodes are often failures, so the rest can flatter."""
    first, second = tables
    found = [f" {count(unread, 'episode')} could not be read; mend the logs, and score them again."] if unread else []
    if not unread:
        each = zip(names, interrupted, strict=True)
        found += [f" {name} has {number:,} interrupted; resume its run." for name, number in each if number]
    # Within one run, a stopping rule spares a settled condition the later worlds, whatever it would have done there.
    spared = first.may_stop_early and second.may_stop_early and distinct(first.join(second).codes("run")) == 1
    played, common = distinct(second.units), len(np.intersect1d(first.units, second.units))
    if common < played and not spared:
        found.append(f" It finished only {common:,} of the baseline's {count(played, first.unit)}; add the others.")
    elif first.holds_logs or metric.kind == "field":
        field = "needs" if metric.name in NEED_SHARES else "success" if metric.paired_only else None
        known = [np.isfinite(one.numbers(field) if field else metric.read(one).amount) for one in tables]
        due = np.isin(first.units, second.units[known[1]])
        if lacking := int(np.sum(due & ~known[0])):
            found.append(
                f" The {metric.title} of {count(lacking, 'episode')} is unknown, where the baseline's is known."
            )
    return "".join(found)


def _identical(first: Table, second: Table, metric: Metric) -> bool:
    """Whether the first gave, on each of the second's worlds, the one walk and result that the second gave."""
    field = "move" if first.holds_probes else "moves"
    if not np.isin(second.units, first.units).all():
        return False
    both = first.take(np.isin(first.units, second.units)).join(second)
    walks = [walk if isinstance(walk, str | None) else tuple(walk) for walk in both.values(field)]
    results = np.nan_to_num(np.column_stack(metric.read(both)[:2]), nan=-1).tolist()
    played = list(zip(both.units.tolist(), walks, map(tuple, results), strict=True))
    split = len(both) - len(second)
    return None not in walks and _shares(played[:split]) == _shares(played[split:])


def _shares(played: list[tuple[int, Any, tuple[float, ...]]]) -> dict[Any, float]:
    """How often each walk and result came up in its world, so that the number of repeats does not matter."""
    repeats = Counter(world for world, _, _ in played)
    return {key: times / repeats[key[0]] for key, times in Counter(played).items()}


def _judge(
    names: tuple[Any, Any],
    metric: Metric,
    margin: float,
    alpha: float,
    paired: Matched,
    tables: tuple[Table, Table],
    missing: str,
) -> dict[str, Any]:
    first, second = tables
    unit, gap = first.unit, paired.contrast.value
    low, high = paired.contrast.interval(alpha)
    sign = -1 if metric.better == "higher" else 1
    least, most = (-math.inf, math.inf) if low is None or high is None else sorted((sign * low, sign * high))
    identical = not missing and _identical(first, second, metric)
    verdict, needed, reason = INCONCLUSIVE, None, ""
    if identical:
        verdict, reason = NO_WORSE, f" Both made the same moves on every {unit}."
    elif least > margin:
        verdict = WORSE
    elif most <= margin and not missing:
        verdict = NO_WORSE
    elif not missing:
        needed = paired.needed(abs(margin - sign * gap), alpha)
        more = f"a run of about {count(needed, unit)} would settle it" if needed else "widen the margin"
        reason = f" The interval reaches both sides of the margin; {more}."
    among = "of the needs that both found, " if metric.name == "used_share" else ""
    points = " points" if metric.kind == "share" else ""
    limits = metric.show_interval(low, high, difference=True)
    sentence = (
        f"{verdict.replace('_', ' ').capitalize()}: {names[0]} against {names[1]} on {metric.title}, "
        f"{metric.show(paired.value)} against {metric.show(paired.baseline_value)} {among}on {count(paired.n, unit)} "
        f"({metric.show(gap, True)}{points}, {100 * (1 - alpha):.3g}% interval {limits}; "
        f"margin {metric.show_margin(margin)}).{reason}{missing}"
    )
    return {
        "verdict": verdict,
        "sentence": sentence,
        "value": paired.value,
        "baseline_value": paired.baseline_value,
        "difference": gap,
        "low": low,
        "high": high,
        "n": paired.n,
        "n_needed": needed,
        "identical": identical,
    }
