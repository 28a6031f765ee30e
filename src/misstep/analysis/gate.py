"""The gate, which checks whether conditions are worse than a baseline by more than a margin."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from misstep.analysis.clusters import aggregation_of
from misstep.analysis.conditions import show_level, value_of
from misstep.analysis.differences import Gap, Names, gap_fields
from misstep.analysis.looks import ALPHA
from misstep.analysis.matching import Matched, pair
from misstep.analysis.metrics import NEED_SHARES, Metric, metrics_for
from misstep.analysis.pairing import check_pairable, mismatch
from misstep.analysis.table import Rows, Table, distinct
from misstep.errors import InputError

NO_WORSE, WORSE, INCONCLUSIVE = "no_worse", "worse", "inconclusive"


class Missing(NamedTuple):
    """What a check lacks. Missing episodes are often failures, so a check passes only if all of these are empty."""

    unread: int = 0
    interrupted: tuple[tuple[Any, int], ...] = ()  # each level that has interrupted episodes, with their number
    worlds: tuple[int, int] | None = None  # how many of the baseline's worlds were finished, and how many it has
    values: int = 0  # episodes with no value, in worlds where the baseline has one


@dataclass(frozen=True, kw_only=True)
class Check(Gap):
    """The gate's check of one `condition` against the `baseline` on one `metric`.

    Attributes
    ----------
    verdict : str
        "no_worse" or "worse" if the whole interval lies on that side of the `margin`, and otherwise "inconclusive".
    value, baseline_value, difference : float or None
        The two values on the `n` worlds, tasks or probes that both finished, and the first minus the second.
    low, high : float or None
        The interval of the difference. Its `confidence` rises with the number of checks.
    n_needed : int or None
        About how large `n` must be to settle an inconclusive check.
    identical : bool
        Whether both made the same moves, with the same results, in all of the baseline's worlds. That always passes.
    sentence : str
        The result in words.

    Examples
    --------
    >>> misstep.compare("b.db", baseline="a.db", margin=0.05).checks[0].verdict
    'worse'
    """

    verdict: str = INCONCLUSIVE
    margin: float
    confidence: float
    identical: bool = False
    missing: Missing = field(default_factory=Missing, repr=False)


def overall(checks: Iterable[Check]) -> str:
    """The worst result among the checks."""
    return max((check.verdict for check in checks), key=(NO_WORSE, INCONCLUSIVE, WORSE).index, default=INCONCLUSIVE)


def gate(
    rows: Rows,
    pairs: Iterable[Names],
    *,
    metrics: str | Iterable[str],
    margin: float,
    by: str = "condition",
    aggregate: str = "mean",
    unread: int = 0,
) -> list[Check]:
    """Checks each (condition, baseline) pair of levels of `by` on each metric, on the worlds that the two share.

    The chance of any false "worse" is held to 2.5% over all of the checks. `unread` is the number of episodes that
    could not be read from the logs.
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
    interrupted, checks = Counter(value_of(row, by) for row in table.interrupted), []
    for names in pairs:
        first, second = (table.levels(by).get(name, Table([])) for name in names)
        if first and second:
            if cause := mismatch(both := first.join(second), by):
                shown = " cannot be gated against ".join(show_level(name, by) for name in names)
                raise InputError(f"{shown}: {cause}")
            check_pairable(both, by)
        absent = Missing(unread, tuple((name, interrupted[name]) for name in names if interrupted[name]))
        for metric in chosen:
            matched = pair(first, second, metric, aggregate) if first and second else None
            fields = gap_fields(names, metric, matched, table, aggregate, by, alpha)
            check = Check(**fields, margin=margin, confidence=1 - alpha)
            if matched:
                missing = _missing(first, second, metric, absent)
                identical = not any(missing) and _identical(first, second, metric)
                check = _judged(replace(check, missing=missing, identical=identical), metric, matched, alpha)
            checks.append(check)
    return checks


def _judged(check: Check, metric: Metric, matched: Matched, alpha: float) -> Check:
    """Gives a measured check its result."""
    sign, low, high = -1 if metric.better == "higher" else 1, check.low, check.high
    least, most = (-math.inf, math.inf) if low is None or high is None else sorted((sign * low, sign * high))
    if check.identical or (most <= check.margin and not any(check.missing)):
        return replace(check, verdict=NO_WORSE)
    if least > check.margin:
        return replace(check, verdict=WORSE)
    distance = abs(check.margin - sign * matched.contrast.value)
    return check if any(check.missing) else replace(check, n_needed=matched.needed(distance, alpha))


def _missing(first: Table, second: Table, metric: Metric, absent: Missing) -> Missing:
    """Adds to `absent` the worlds, or the values, that the second table has and the first lacks."""
    # A stopping rule skips a condition's later worlds once it is settled, so those do not count as missing.
    skipped = first.may_stop_early and second.may_stop_early and distinct(first.join(second).codes("run")) == 1
    played, common = distinct(second.units), len(np.intersect1d(first.units, second.units))
    if common < played and not skipped:
        return absent._replace(worlds=(common, played))
    if not (first.holds_logs or metric.kind == "field"):
        return absent
    needed = "needs" if metric.name in NEED_SHARES else "success" if metric.paired_only else None
    known = [np.isfinite(one.numbers(needed) if needed else metric.read(one).amount) for one in (first, second)]
    return absent._replace(values=int(np.sum(np.isin(first.units, second.units[known[1]]) & ~known[0])))


def _identical(first: Table, second: Table, metric: Metric) -> bool:
    """Whether the first made the same moves as the second, with the same results, in all of the second's worlds."""
    if not np.isin(second.units, first.units).all():
        return False
    both = first.take(np.isin(first.units, second.units)).join(second)
    moves = both.values("move" if first.holds_probes else "moves")
    walks = [walk if isinstance(walk, str | None) else tuple(walk) for walk in moves]
    results = np.nan_to_num(np.column_stack(metric.read(both)[:2]), nan=-1).tolist()
    played = list(zip(both.units.tolist(), walks, map(tuple, results), strict=True))
    split = len(both) - len(second)
    return None not in walks and _shares(played[:split]) == _shares(played[split:])


def _shares(played: list[tuple[int, Any, tuple[float, ...]]]) -> dict[Any, float]:
    """The share of a world's repeats that had each walk and result, so that the number of repeats does not matter."""
    repeats = Counter(world for world, _, _ in played)
    return {key: times / repeats[key[0]] for key, times in Counter(played).items()}
