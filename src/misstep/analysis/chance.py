"""Sets each condition against what random legal moves would have done in the same states."""

from collections.abc import Iterable

from misstep.analysis import intervals
from misstep.analysis.clusters import usable
from misstep.analysis.matching import contrast_within
from misstep.analysis.metrics import HEADLINE, METRICS, Metric, Parts
from misstep.analysis.paired import Difference, describe
from misstep.analysis.summary import estimate
from misstep.analysis.table import Rows, Table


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
