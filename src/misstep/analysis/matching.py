"""Compares two conditions on one metric: on the worlds that they share, or else unpaired within each setting."""

import math
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from misstep.analysis.clusters import ClusterTotals, clusters_of, own_totals, totals, usable, weights
from misstep.analysis.counts import nested_field
from misstep.analysis.intervals import Contrast, contrast_of
from misstep.analysis.metrics import Metric, Parts
from misstep.analysis.pairing import Mask, changed_between_runs, on_both_sides, shared_rows, unpaired_rows
from misstep.analysis.table import Codes, Floats, Table, cached_on_table, distinct


class Matched(NamedTuple):
    """Two values and their difference. They are based on `n` worlds or probes, out of those `available`."""

    value: float
    baseline_value: float
    contrast: Contrast
    n: int
    available: int
    paired: bool = True

    def needed(self, gap: float, alpha: float) -> int | None:
        """How many worlds or probes would show a true gap of this size, rounded up to two significant figures."""
        if (growth := self.contrast.growth_needed(gap, alpha)) is None:
            return None
        exact = math.ceil(round(growth * self.available, 6))
        step = int(10 ** max(0, len(str(exact)) - 2))
        return -(-exact // step) * step


def match(first: Table, second: Table, metric: Metric, aggregate: str, must_pair: bool) -> Matched | None:
    """Compares two conditions, paired where possible. Returns None if they have nothing to compare."""
    if changed_between_runs(first.whole) and changed_between_runs(first.join(second)):
        return None
    if must_pair or metric.paired_only or not unpaired_rows(first, second)[0]:
        return pair(first, second, metric, aggregate)
    return _unpaired(first, second, metric, aggregate)


def pair(first: Table, second: Table, metric: Metric, aggregate: str) -> Matched | None:
    """Compares two conditions on the worlds that they share. Returns None if no world gives both a value."""
    if matched := _pair_whole(first, second, metric, aggregate):
        return matched
    both, is_first = shared_rows(first, second)
    if not both:
        return None
    parts = _common_needs(both, is_first) if metric.name == "used_share" else metric.read(both)
    kept = usable(parts)
    return contrast_within(both, metric, (parts, kept & is_first), (parts, kept & ~is_first), aggregate)


def _pair_whole(first: Table, second: Table, metric: Metric, aggregate: str) -> Matched | None:
    """A fast path for `pair`: if no row has to be left out, each condition's cached totals serve for all its pairs."""
    one, other = (_whole_side(side, metric, aggregate) for side in (first, second))
    if not (one and other and first.whole is second.whole and one.worlds == other.worlds):
        return None
    if one.measured != other.measured and not (one.pools and other.pools and one.measured & other.measured):
        return None
    sizes = len(one.measured | other.measured), len(one.worlds)
    return Matched(one.sums.value, other.sums.value, contrast_of(one.sums, other.sums), *sizes)


class _Side(NamedTuple):
    sums: ClusterTotals
    worlds: frozenset[int]
    measured: frozenset[int]  # the worlds that have a value
    pools: bool


@cached_on_table
def _whole_side(table: Table, metric: Metric, aggregate: str) -> _Side | None:
    """A condition's totals over all of its rows, or None if they depend on what it is compared with."""
    if metric.paired_only or table.may_stop_early or clusters_of(table)[0] == "repeat":
        return None
    sums, kept = own_totals(table, metric, aggregate)
    worlds = frozenset(table.units.tolist()), frozenset(table.units[kept].tolist())
    return _Side(sums, *worlds, _pools(table, metric, metric.read(table))) if sums else None


def _pools(table: Table, metric: Metric, *readings: Parts) -> bool:
    """Whether the metric is a ratio of sums, so that a world where only one side had a choice can stay in."""
    return metric.pooled and not table.holds_logs and all(np.isfinite(parts.amount).all() for parts in readings)


def contrast_within(
    table: Table, metric: Metric, first: tuple[Parts, Mask], second: tuple[Parts, Mask], aggregate: str
) -> Matched | None:
    """Compares two readings of one table, each given as its parts and a mask of the rows to use."""
    common = on_both_sides(table.units, first[1], second[1])
    if not common.any():
        return None
    if _pools(table, metric, first[0], second[0]):
        common = first[1] | second[1]
    clusters = clusters_of(table)[1]
    one, other = (totals(table, metric, parts, kept & common, clusters, aggregate) for parts, kept in (first, second))
    sizes = distinct(table.units[common]), distinct(table.units)
    return Matched(one.value, other.value, contrast_of(one, other), *sizes)


def _common_needs(table: Table, is_first: Mask) -> Parts:
    """Reads the share of needs that were met, among the needs that both conditions found.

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
    for need in nested_field(table.rows[index], "need_readings"):
        seen[need["name"]] += 1
        if need["has_evidence"] and need["status"] in ("met", "not_used"):
            found[need["name"], seen[need["name"]]] = need["status"] == "met"
    return found


def _unpaired(first: Table, second: Table, metric: Metric, aggregate: str) -> Matched | None:
    """Compares two conditions on different worlds. A setting has the same weight for both, however often played."""
    both, is_first = unpaired_rows(first, second)
    parts, settings, clusters = metric.read(both), both.codes("env", "setting"), clusters_of(both)[1]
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
    contrast = contrast_of(*sums)
    if spreads[0] is not None and spreads[1] is not None and contrast.freedom:
        freedom = max(1.0, contrast.freedom - distinct(settings[kept]) + 1)
        contrast = replace(contrast, variance=float(np.sum((spreads[0] - spreads[1]) ** 2)), freedom=freedom)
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
