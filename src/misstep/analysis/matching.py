"""Measures one metric on two conditions: on the worlds that they share, or else unpaired within their settings."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from misstep.analysis import intervals
from misstep.analysis.clusters import clusters_of, totals, usable, weights
from misstep.analysis.intervals import Contrast
from misstep.analysis.metrics import Metric, Parts
from misstep.analysis.misses import records_in
from misstep.analysis.pairing import Mask, code_change, on_both_sides, shared_rows, unpaired_rows
from misstep.analysis.table import Codes, Floats, Table, cached_on_table, distinct


class Matched(NamedTuple):
    """Two values, over the `n` worlds or probes that entered them, out of `available`."""

    value: float
    baseline_value: float
    contrast: Contrast
    n: int
    available: int
    paired: bool = True

    def needed(self, gap: float, alpha: float) -> int | None:
        """The size of a run that would show the gap, rounded up to two figures."""
        if (growth := self.contrast.growth_needed(gap, alpha)) is None:
            return None
        exact = math.ceil(round(growth * self.available, 6))
        step = int(10 ** max(0, len(str(exact)) - 2))
        return -(-exact // step) * step


@cached_on_table
def match(first: Table, second: Table, metric: Metric, aggregate: str, must_pair: bool) -> Matched | None:
    """First against second, or None if nothing comparable gives both a value."""
    if code_change(first.whole) and code_change(first.join(second)):
        return None
    if must_pair or metric.paired_only or not unpaired_rows(first, second)[0]:
        return pair(first, second, metric, aggregate)
    return _unpaired(first, second, metric, aggregate)


def pair(first: Table, second: Table, metric: Metric, aggregate: str) -> Matched | None:
    """First against second on the worlds that they share, or None if no world gives both a value."""
    both, is_first = shared_rows(first, second)
    if not both:
        return None
    parts = _common_needs(both, is_first) if metric.name == "used_share" else _read(both, metric)
    kept = usable(parts)
    return contrast_within(both, metric, (parts, kept & is_first), (parts, kept & ~is_first), aggregate)


def _read(table: Table, metric: Metric) -> Parts:
    """Counting steps by case is slow, so it is done once for all pairs."""
    if not metric.name.startswith("case_"):
        return metric.read(table)
    parts = _read_whole(table.whole, metric)
    return Parts(parts.amount[table.indices], parts.opportunities[table.indices])


@cached_on_table
def _read_whole(table: Table, metric: Metric) -> Parts:
    return metric.read(table)


def contrast_within(
    table: Table, metric: Metric, first: tuple[Parts, Mask], second: tuple[Parts, Mask], aggregate: str
) -> Matched | None:
    """Compares two readings of one table, each given as its parts and a mask of the rows to use."""
    common = on_both_sides(table.units, first[1], second[1])
    if not common.any():
        return None
    if metric.pooled and not table.holds_logs:
        # In a ratio of sums, a world that offered one side no choice adds nothing to it, and need not be left out.
        known = (np.isfinite(first[0].amount) & np.isfinite(second[0].amount)).all()
        common = first[1] | second[1] if known else common
    clusters = clusters_of(table)[1]
    one, other = (totals(table, metric, parts, kept & common, clusters, aggregate) for parts, kept in (first, second))
    sizes = distinct(table.units[common]), distinct(table.units)
    return Matched(one.value, other.value, intervals.contrast(one, other), *sizes)


def _common_needs(table: Table, is_first: Mask) -> Parts:
    """Needs met over needs found, among the needs that both sides found.

    An agent that finds less finds only the easy needs, which are also easy to use. With several trials of a task,
    each trial of one side is set against each trial of the other.
    """
    sides = list(zip(table.units.tolist(), is_first.tolist(), strict=True))
    found = [_found_needs(table.whole, index) for index in table.indices.tolist()]
    trials = Counter(sides)
    finds = Counter((side, need) for side, needs in zip(sides, found, strict=True) for need in needs)
    sums = np.zeros((3, len(table)))
    for row, ((task, side), needs) in enumerate(zip(sides, found, strict=True)):
        for need, met in needs.items():
            if times := finds[(task, not side), need]:
                weight = times / trials[task, not side] / trials[task, side]
                sums[:, row] += weight * met, weight, 1
    return Parts(*sums)


@cached_on_table
def _found_needs(table: Table, index: int) -> dict[tuple[str, int], bool]:
    """Whether each need that a row found was met. A reference can list the same need twice, so each has a number."""
    seen, found = Counter[str](), {}
    for need in records_in(table.rows[index], "need_readings"):
        seen[need["name"]] += 1
        if need["has_evidence"] and need["status"] in ("met", "not_used"):
            found[need["name"], seen[need["name"]]] = need["status"] == "met"
    return found


def _unpaired(first: Table, second: Table, metric: Metric, aggregate: str) -> Matched | None:
    """Each setting has the same weight on both sides, so that playing easier settings more often gains nothing."""
    both, is_first = unpaired_rows(first, second)
    parts, settings, clusters = _read(both, metric), both.codes("env", "setting"), clusters_of(both)[1]
    kept = usable(parts)
    kept &= on_both_sides(settings, kept & is_first, kept & ~is_first)
    if not kept.any():
        return None
    method = metric.aggregation(aggregate)
    setting_weights = np.bincount(settings[kept], weights(both, parts, kept, method))
    sums, spreads = [], []
    for side in (kept & is_first, kept & ~is_first):
        weight, own = weights(both, parts, side, method), settings[side]
        weight = weight * setting_weights[own] / np.bincount(own, weight)[own]
        sums.append(totals(both, metric, parts, side, clusters, aggregate, weight))
        ratios = parts.amount[side] / parts.opportunities[side]
        spreads.append(_residuals(ratios, weight, own, clusters[side], clusters.max() + 1))
    contrast = intervals.contrast(*sums)
    if spreads[0] is not None and spreads[1] is not None and contrast.freedom:
        freedom = max(1.0, contrast.freedom - distinct(settings[kept]) + 1)
        contrast = contrast._replace(variance=float(np.sum((spreads[0] - spreads[1]) ** 2)), freedom=freedom)
    worlds = distinct(both.units[kept])
    available = max(distinct(both.units[side]) for side in (is_first, ~is_first))
    return Matched(sums[0].value, sums[1].value, contrast, worlds, available, paired=False)


def _residuals(ratios: Floats, weight: Floats, settings: Codes, clusters: Codes, size: int) -> Floats | None:
    """How far the value moves without each cluster, when settings keep their weights (a stratified jackknife).

    It is None if some setting has one cluster only. Differences between settings then have to count as spread.
    """
    cells = np.unique(settings * size + clusters, return_inverse=True)[1]
    setting_weight = np.bincount(settings, weight)[settings]
    share = np.bincount(cells, weight)[cells] / setting_weight
    if share.max() > 1 - 1e-9:
        return None
    means = np.bincount(settings, weight * ratios)[settings] / setting_weight
    return np.bincount(clusters, weight * (ratios - means) / (1 - share), size).astype(float)
