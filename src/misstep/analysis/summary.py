"""Each metric with its interval, for any grouping of rows."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from misstep.analysis import intervals
from misstep.analysis.clusters import aggregation_of, clusters_of, own_totals, usable, weights
from misstep.analysis.metrics import HEADLINE, LAPSES, METRICS, PREFIXES, Metric, declared_for, metrics_for
from misstep.analysis.table import Rows, Table, cached_on_table, distinct
from misstep.errors import InputError
from misstep.io.text import count


@dataclass(frozen=True)
class Estimate:
    """One metric of one group, with its 95% interval. `value` is None where nothing was measured or it is unknown.

    `n` counts the rows behind the value, each a `unit` ("episode" or "probe"),
    and `clusters` the independent `clustered_by`s.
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
        """Flat, with the group's fields first."""
        fields = asdict(self)
        return {**fields.pop("group"), **fields}

    def __str__(self) -> str:
        metric = METRICS[self.metric]
        if self.value is None:
            return "-"
        return f"{metric.show(self.value)} ({metric.show_interval(self.low, self.high)})"


def summarize(
    rows: Rows,
    *,
    by: str | Iterable[str] = "condition",
    metrics: str | Iterable[str] | None = None,
    aggregate: str = "mean",
) -> list[Estimate]:
    """An Estimate for each group and metric, groups in order of first appearance. The default is every metric.

    Takes episode rows or probe rows.
    """
    table = Table.of(rows)
    aggregate = aggregation_of(table, aggregate)
    if metrics is None:
        outcome = [] if table.holds_probes else [table.outcome]
        metrics = [*outcome, *(name for name in declared_for(table) if name not in PREFIXES)]
    chosen = metrics_for(table, metrics)
    if prefixes := [metric.name for metric in chosen if metric.name in PREFIXES]:
        raise InputError(f"{prefixes[0]} depends on the pair of conditions. Ask a comparison for it.")
    fields = [by] if isinstance(by, str) else list(by)
    if len(fields) == 1:  # these parts are cached, and so are their estimates
        groups = [({fields[0]: level}, part) for level, part in table.levels(fields[0]).items()]
    else:
        groups = list(table.split(*fields))
    return [
        replace(_estimate(part, metric.name, aggregate), group=group) for group, part in groups for metric in chosen
    ]


def estimate(rows: Rows, metric: str, *, aggregate: str = "mean") -> Estimate:
    """One metric over all of the rows."""
    table = Table.of(rows)
    return _estimate(table, metrics_for(table, metric)[0].name, aggregation_of(table, aggregate))


@cached_on_table
def _estimate(table: Table, name: str, aggregate: str) -> Estimate:
    metric = METRICS[name]
    sums, kept = own_totals(table, metric, aggregate)
    clustered_by, clusters = clusters_of(table)
    value = low = high = None
    if sums:
        value, (low, high) = sums.value, intervals.interval(sums)
    counts = int(kept.sum()), "probe" if table.holds_probes else "episode", distinct(clusters[kept])
    return Estimate(
        {}, metric.name, value, low, high, *counts, clustered_by, metric.aggregation(aggregate), table.rules
    )


class _Clustered(Protocol):
    @property
    def clusters(self) -> int: ...


class Basis(NamedTuple):
    """The independent clusters that a table's intervals rest on."""

    clusters: int
    clustered_by: str
    nouns: tuple[str, str]  # for one cluster, and for several

    def __str__(self) -> str:
        return f"{self.clusters:,} {self.nouns[self.clusters != 1]}"

    @property
    def legend(self) -> str:
        return f"[n] marks a figure that rests on only n {self.nouns[1]}."

    def own_count(self, cell: _Clustered) -> int | None:
        """The number behind one Estimate or Difference, where it is smaller."""
        # A cell falls back to a finer kind of cluster only where it has just one of the table's.
        own = cell.clusters if getattr(cell, "clustered_by", self.clustered_by) == self.clustered_by else 1
        return own if cell.clusters and own < self.clusters else None


def basis(rows: Rows) -> Basis:
    clustered_by, clusters = clusters_of(table := Table.of(rows))
    noun = table.unit if clustered_by == "graph" else clustered_by
    if clustered_by == "graph" and distinct(clusters) < distinct(table.codes("world_id", "probe")):
        return Basis(distinct(clusters), clustered_by, (f"group of related {noun}s", f"groups of related {noun}s"))
    return Basis(distinct(clusters), clustered_by, (noun, f"{noun}s"))


def method_note(rows: Rows, aggregate: str = "mean") -> str:
    """The caption that every table needs: its rules, its aggregation, and what its intervals rest on."""
    table = Table.of(rows)
    looks = ", widened to hold wherever the run stopped" if table.may_stop_early else ""
    if table.holds_logs:
        return f"95% intervals over {basis(table)}."
    return (
        f"Rules: {table.rules or 'not recorded'}. Aggregation: {aggregation_of(table, aggregate)}. "
        f"95% intervals over {basis(table)}{looks}."
    )


@dataclass(frozen=True)
class Noise:
    """`sd` is the standard deviation of the metric over single passes through the `n` worlds that were repeated.

    `varying` is the share of those worlds whose repeats disagree.
    """

    condition: Any
    metric: str
    sd: float
    varying: float
    n: int
    aggregate: str
    rules: str | None
    sentence: str

    def row(self) -> dict[str, Any]:
        return asdict(self)


def repeat_noise(rows: Rows, *, metrics: str | Iterable[str] | None = None, aggregate: str = "mean") -> list[Noise]:
    """A Noise for each condition and metric that has a value in two repeats of some world."""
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
    # What each row would add to the value's error in a pass of its own. Worlds are played independently, so their
    # variances add up; this uses every repeat, where the spread of two or three pass totals would say little.
    pull = repeats * weight * (ratio - np.sum(weight * ratio))
    spread = pull - np.bincount(worlds, pull)[worlds] / repeats
    size = int(worlds.max()) + 1
    highest = np.zeros(size)
    np.maximum.at(highest, worlds, ratio)
    varying = len(np.unique(worlds[ratio < highest[worlds]]))
    sd = float(np.sqrt(np.sum(spread**2 / (repeats - 1))))
    if varying:
        shown = f"{100 * sd:.1f} points" if metric.kind == "share" else metric.show(sd)
        sentence = (
            f"From one repeat to the next, the {metric.title} of {name} has a standard deviation of {shown}; "
            f"repeats disagree on {varying:,} of {count(size, table.unit)}."
        )
    else:
        sentence = f"The {metric.title} of {name} is the same in every repeat of {count(size, table.unit)}."
    return Noise(name, metric.name, sd if varying else 0.0, varying / size, size, aggregate, table.rules, sentence)
