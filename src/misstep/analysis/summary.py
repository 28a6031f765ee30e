"""Estimates each metric with its interval, for any grouping of rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from misstep.analysis.clusters import aggregation_of, clusters_of, own_totals, usable, weights
from misstep.analysis.intervals import interval
from misstep.analysis.metrics import HEADLINE, LAPSES, METRICS, PREFIXES, Metric, declared_for, metrics_for
from misstep.analysis.results import Result
from misstep.analysis.table import Rows, Table, cached_on_table, distinct
from misstep.errors import InputError


@dataclass(frozen=True)
class Estimate(Result):
    """The value of one `metric` for one group of episodes or probes.

    Attributes
    ----------
    group : dict
        The group's value of each field that the rows were grouped by.
    value, low, high : float or None
        The value and its 95% interval. They are None if nothing was measured.
    n : int
        The number of rows behind the value. `unit` says whether each is an "episode" or a "probe".
    clusters : int
        The number of independent groups among those rows. `clustered_by` says what they are, such as "graph".

    Examples
    --------
    >>> misstep.summarize("a.db", metrics="success")[0].value
    1.0
    """

    group: dict[str, Any]
    metric: str
    value: float | None
    low: float | None
    high: float | None
    n: int
    unit: str
    clusters: int
    clustered_by: str
    aggregate: str
    rules: str | None

    def row(self) -> dict[str, Any]:
        """The fields as a flat dictionary, with those of the group first."""
        fields = super().row()
        return {**fields.pop("group"), **fields}

    def __str__(self) -> str:
        metric = METRICS[self.metric]
        return "-" if self.value is None else f"{metric.show(self.value)} ({metric.show_interval(self.low, self.high)})"


def summarize(
    rows: Rows,
    *,
    by: str | Iterable[str] = "condition",
    metrics: str | Iterable[str] | None = None,
    aggregate: str = "mean",
) -> list[Estimate]:
    """Returns an Estimate for each group and metric, with the groups in order of first appearance."""
    table = Table.of(rows)
    if metrics is None:
        outcome = [] if table.holds_probes else [table.outcome]
        metrics = [*outcome, *(name for name in declared_for(table) if name not in PREFIXES)]
    chosen = metrics_for(table, metrics)
    if prefixes := [metric.name for metric in chosen if metric.name in PREFIXES]:
        raise InputError(f"{prefixes[0]} depends on the pair of conditions. Ask a comparison for it.")
    fields = [by] if isinstance(by, str) else list(by)
    if len(fields) == 1:  # `levels` is cached, and so are the estimates of its parts
        groups = [({fields[0]: level}, part) for level, part in table.levels(fields[0]).items()]
    else:
        groups = list(table.split(*fields))
    return [
        replace(estimate(part, metric.name, aggregate=aggregate), group=group)
        for group, part in groups
        for metric in chosen
    ]


@cached_on_table
def estimate(table: Table, name: str, *, aggregate: str = "mean") -> Estimate:
    """Estimates one metric over all of the rows."""
    (metric,), aggregate = metrics_for(table, name), aggregation_of(table, aggregate)
    sums, kept = own_totals(table, metric, aggregate)
    clustered_by, clusters = clusters_of(table)
    value, (low, high) = (sums.value, interval(sums)) if sums else (None, (None, None))
    counts = int(kept.sum()), "probe" if table.holds_probes else "episode", distinct(clusters[kept])
    return Estimate({}, name, value, low, high, *counts, clustered_by, metric.aggregation(aggregate), table.rules)


def success_bounds(table: Table, *, by: str = "condition", aggregate: str = "mean") -> dict[Any, tuple[float, float]]:
    """For each level with missing outcomes, its success if all of those were failures, and if all were successes.

    An outcome is missing if the episode was interrupted, never began or could not be read, or if its log has none.
    """
    if table.holds_probes:
        return {}
    unknown = np.isnan(table.numbers("success"))
    known, missing = table.take(~unknown).levels(by), Table([*table.interrupted, *table.take(unknown)]).levels(by)

    def assuming(name: Any, outcome: bool) -> float:
        rows = [*known.get(name, ()), *({**row, "success": outcome} for row in missing[name])]
        return estimate(Table(rows), "success", aggregate=aggregate).value or 0.0

    return {name: (assuming(name, False), assuming(name, True)) for name in missing}


def lapse_rows(probe_rows: Rows, *, by: str = "condition") -> list[dict[str, Any]]:
    """A row for each level of `by`, with its number of `probes`, and each lapse with its `_low` and `_high`."""
    rows = []
    for group, part in Table.of(probe_rows).split(by):
        rows.append({**group, "probes": len(part)})
        for one in summarize(part, by=(), metrics=LAPSES):
            rows[-1] |= {one.metric: one.value, f"{one.metric}_low": one.low, f"{one.metric}_high": one.high}
    return rows


def lapse_curve(
    probe_rows: Rows, *, against: str = "fact_age", metric: str = "lapse", by: str = "condition", bins: int = 5
) -> list[Estimate]:
    """Estimates a lapse in bins of the field `against`. The bins are about equally full, and shared by all levels.

    Each Estimate's group has the level, the bin's median under `against`, and its ends as `from` and `to`.
    """
    table = Table.of(probe_rows)
    table.check_fields([against])
    table = table.take(np.isfinite(table.numbers(against)))
    if not table.rows:
        return []
    values = table.numbers(against)
    edges = np.unique(np.quantile(values, np.linspace(0, 1, bins + 1)[1:], method="inverted_cdf"))
    members = [values[np.searchsorted(edges, values) == index] for index in range(len(edges))]
    points = []
    for group, part in table.split(by):
        places = np.searchsorted(edges, part.numbers(against))
        for index, inside in enumerate(members):
            found = estimate(part.take(places == index), metric)
            if found.value is not None:
                span = {against: float(np.median(inside)), "from": float(inside.min()), "to": float(inside.max())}
                points.append(replace(found, group=group | span))
    return points


class Basis(NamedTuple):
    """The number and kind of independent clusters that a table's intervals are based on."""

    clusters: int
    clustered_by: str
    nouns: tuple[str, str]  # for one cluster, and for several

    def __str__(self) -> str:
        return f"{self.clusters:,} {self.nouns[self.clusters != 1]}"

    def own_count(self, cell: Any) -> int | None:
        """The number of clusters behind an Estimate or a Difference, if that is fewer than the table has."""
        # A cell falls back to a finer kind of cluster only where it has just one of the table's.
        own = cell.clusters if getattr(cell, "clustered_by", self.clustered_by) == self.clustered_by else 1
        return own if cell.clusters and own < self.clusters else None


@cached_on_table
def basis(table: Table) -> Basis:
    clustered_by, clusters = clusters_of(table)
    noun = table.unit if clustered_by == "graph" else clustered_by
    if clustered_by == "graph" and distinct(clusters) < distinct(table.codes("world_id", "probe")):
        return Basis(distinct(clusters), clustered_by, (f"group of related {noun}s", f"groups of related {noun}s"))
    return Basis(distinct(clusters), clustered_by, (noun, f"{noun}s"))


@dataclass(frozen=True)
class Noise(Result):
    """How much a metric varies between repeats of one agent on the same `n` worlds.

    `sd` is its standard deviation over single passes through them, and `varying` the share whose repeats disagree.
    """

    condition: Any
    metric: str
    sd: float
    varying: float
    n: int
    aggregate: str
    rules: str | None
    unit: str = field(repr=False)  # what `n` counts
    sentence: str = ""


def repeat_noise(rows: Rows, *, metrics: str | Iterable[str] | None = None, aggregate: str = "mean") -> list[Noise]:
    """Returns a Noise for each condition and metric that has a value in two repeats of some world."""
    table = Table.of(rows)
    aggregate = aggregation_of(table, aggregate)
    default = LAPSES if table.holds_probes else [table.outcome, *(() if table.holds_logs else HEADLINE[1:])]
    chosen = metrics_for(table, metrics or default)
    found = (_noise(name, part, metric, aggregate) for name, part in table.levels().items() for metric in chosen)
    return [noise for noise in found if noise]


def _noise(name: Any, table: Table, metric: Metric, aggregate: str) -> Noise | None:
    parts, aggregate = metric.read(table), metric.aggregation(aggregate)
    kept = usable(parts)
    kept &= np.bincount(table.units, kept)[table.units] > 1
    if not kept.any():
        return None
    worlds = np.unique(table.units[kept], return_inverse=True)[1]
    repeats = np.bincount(worlds)[worlds]
    weight = weights(table, parts, kept, aggregate)
    ratio = parts.amount[kept] / parts.opportunities[kept]
    # `pull` is what a row would add to the error of a single pass. Worlds are independent, so their variances add up.
    # That uses every repeat, whereas the spread of two or three whole passes would say little.
    pull = repeats * weight * (ratio - np.sum(weight * ratio))
    spread = pull - np.bincount(worlds, pull)[worlds] / repeats
    size = int(worlds.max()) + 1
    highest = np.zeros(size)
    np.maximum.at(highest, worlds, ratio)
    varying = len(np.unique(worlds[ratio < highest[worlds]]))
    sd = float(np.sqrt(np.sum(spread**2 / (repeats - 1))))
    return Noise(name, metric.name, sd if varying else 0.0, varying / size, size, aggregate, table.rules, table.unit)
