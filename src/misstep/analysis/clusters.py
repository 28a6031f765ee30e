"""Weights rows for an aggregation, and totals them by cluster: a group of rows that is independent of the others."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from misstep.analysis.looks import FIRST_LOOK
from misstep.analysis.metrics import AGGREGATIONS, Metric, Parts
from misstep.analysis.table import Codes, Floats, Table, cached_on_table, distinct
from misstep.analysis.tally import mean_weight
from misstep.errors import check_choice


@dataclass
class ClusterTotals:
    """A metric's totals for each cluster. Its value is sum(amount) / sum(weight).

    `ceiling` is the largest possible value. `event_size` is how far one more event would move the value, as a share of
    the ceiling; it gives an interval some width when all clusters agree. `draws` is None unless the run may stop early.
    `least` and `most` only clip an interval, as the budget does for a number of steps.
    """

    amount: Floats
    weight: Floats
    ceiling: float
    event_size: float
    draws: int | None = None
    least: float = 0.0
    most: float = np.inf

    @cached_property
    def value(self) -> float:
        return min(float(self.amount.sum() / self.weight.sum()), self.ceiling)

    @cached_property
    def left_out(self) -> Floats:
        """For each cluster, the value that the metric would have if that cluster were left out."""
        return np.asarray((self.amount.sum() - self.amount) / (self.weight.sum() - self.weight))

    @cached_property
    def freedom(self) -> float:
        """Degrees of freedom: fewer where a few clusters carry most of the weight, and 0 where there is no interval."""
        if np.count_nonzero(self.weight) < 2 or (self.draws or FIRST_LOOK) < FIRST_LOOK:
            return 0
        return max(1.0, float(self.weight.sum() ** 2 / (self.weight**2).sum()) - 1)


def aggregation_of(table: Table, aggregate: str) -> str:
    """Checks the aggregation, and returns the one to use. Probes are always pooled, as a lapse is defined that way."""
    check_choice("aggregation", aggregate, AGGREGATIONS)
    return "pooled" if table.holds_probes else aggregate


@cached_on_table
def clusters_of(table: Table) -> tuple[str, Codes]:
    """Returns the kind of cluster, and each row's cluster. It is the task graph, unless the rows have only one."""
    if distinct(graphs := table.codes("graph_id")) > 1:
        return "task" if table.holds_logs else "graph", _from_zero(graphs)
    if distinct(table.units) > 1:
        return table.unit, _from_zero(table.units)
    return "repeat", _from_zero(table.codes("repeat"))


def _from_zero(codes: Codes) -> Codes:
    """Renumbers the groups from 0, with no gaps between their numbers."""
    return np.asarray((np.bincount(codes) > 0).cumsum()[codes] - 1, dtype=np.intp)


def usable(parts: Parts) -> NDArray[np.bool_]:
    return np.isfinite(parts.amount) & (parts.opportunities > 0)


def weights(table: Table, parts: Parts, kept: NDArray[np.bool_], aggregate: str) -> Floats:
    """The weight of each kept row's own ratio. They sum to 1."""
    if aggregate == "pooled":
        weight = parts.opportunities[kept]
    else:
        worlds, settings = table.units[kept], table.codes("env", "setting")[kept]
        repeats = np.bincount(worlds)[worlds]
        weight = mean_weight(repeats, np.bincount(settings, 1 / repeats)[settings], distinct(settings))
    return weight / float(weight.sum())


def totals(
    table: Table,
    metric: Metric,
    parts: Parts,
    kept: NDArray[np.bool_],
    clusters: Codes,
    aggregate: str,
    weight: Floats | None = None,
) -> ClusterTotals:
    """Totals the `kept` rows by cluster. `weight`, if given, replaces the weights of the aggregation."""
    if weight is None:
        weight = weights(table, parts, kept, metric.aggregation(aggregate))
    opportunities = parts.opportunities[kept]
    trials = opportunities if parts.trials is None else parts.trials[kept]
    size = clusters.max() + 1
    ceiling, event, least, most = 1.0, 1.0, 0.0, np.inf
    if metric.kind == "lapse":
        ceiling = trials.sum() / opportunities.sum()
    elif metric.kind == "field":
        ceiling, event, least = _field_scale(table.whole, metric.name)
    elif metric.kind == "amount":
        ceiling, event = np.inf, float(metric.name != "cost")  # dollars do not come in whole numbers
        if "steps" in metric.name and np.isfinite(budgets := table.numbers("budget")).all():
            most = max(budgets.max(), np.nanmax(parts.amount))
    # Repeats of a deterministic agent add no information, so one event is taken to occur in every repeat of a world.
    worlds = table.units[kept] if _has_several_units(table) else np.arange(len(weight))
    world_weight = np.bincount(worlds, weight)[worlds]
    return ClusterTotals(
        np.bincount(clusters[kept], weight * parts.amount[kept] / opportunities, size).astype(float),
        np.bincount(clusters[kept], weight, size).astype(float),
        float(ceiling),
        float(event * (weight * world_weight / trials).sum()),
        table.draws,
        least,
        float(most),
    )


@cached_on_table
def own_totals(table: Table, metric: Metric, aggregate: str) -> tuple[ClusterTotals | None, NDArray[np.bool_]]:
    """The totals of all the rows that have a value, if any has, and a mask of those rows."""
    parts = metric.read(table)
    kept = usable(parts)
    return totals(table, metric, parts, kept, clusters_of(table)[1], aggregate) if kept.any() else None, kept


@cached_on_table
def _has_several_units(table: Table) -> bool:
    return distinct(table.units) > 1


@cached_on_table
def _field_scale(table: Table, field: str) -> tuple[float, float, float]:
    """A field's ceiling, the size of one event, and its floor. One that stays within 0 and 1 is treated as a share."""
    values = table.numbers(field)[np.isfinite(table.numbers(field))]
    if values.min() >= 0 and values.max() <= 1:
        return 1.0, 1.0, 0.0
    return np.inf, float(values.std()), 0.0 if values.min() >= 0 else -np.inf
