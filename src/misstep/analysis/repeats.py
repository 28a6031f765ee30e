"""How much one agent's results move from one repeat to the next, on the same worlds."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from misstep.analysis.clusters import aggregation_of, usable, weights
from misstep.analysis.metrics import HEADLINE, LAPSES, Metric, metrics_for
from misstep.analysis.table import Rows, Table
from misstep.io.text import count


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
