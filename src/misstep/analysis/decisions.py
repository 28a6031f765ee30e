"""Whether each comparison that a run asks for is settled, by the same tests as `compare` makes."""

from dataclasses import asdict, dataclass
from typing import Any

from misstep.analysis import intervals
from misstep.analysis.clusters import aggregation_of
from misstep.analysis.contrasts import asked, effects
from misstep.analysis.differences import Difference, describe, show_figures
from misstep.analysis.intervals import ALPHA
from misstep.analysis.matching import Matched, pair
from misstep.analysis.metrics import METRICS, metrics_for
from misstep.analysis.pairing import without_references
from misstep.analysis.table import Rows, Table

DIFFER, WITHIN_MARGIN, UNDECIDED = "differ", "within_margin", "undecided"


@dataclass(frozen=True)
class Decision:
    """`condition` minus `baseline` on `n` worlds or probes. `outcome` is "differ", "within_margin" or "undecided".

    `low` and `high` are this one difference's 95% interval, which holds wherever the run stopped.
    """

    outcome: str
    condition: Any
    baseline: Any
    metric: str
    difference: float | None
    low: float | None
    high: float | None
    n: int
    sentence: str

    @property
    def settled(self) -> bool:
        return self.outcome != UNDECIDED

    def row(self) -> dict[str, Any]:
        return asdict(self)


def decide(
    rows: Rows, metric: str, margin: float | None = None, pairs: list[tuple[Any, Any]] | None = None
) -> list[Decision]:
    """A Decision for each pair, on the worlds that the two share. By default, the pairs are `pairs_to_decide`."""
    table = Table.of(rows)
    (chosen,) = metrics_for(table, metric)
    parts, aggregate = table.levels(), aggregation_of(table, "mean")
    pairs = pairs or pairs_to_decide(table)
    measured = {names: pair(parts[names[0]], parts[names[1]], chosen, aggregate) for names in pairs}
    adjusted = intervals.holm([paired.contrast.p_value if paired else 1 for paired in measured.values()])
    return [
        _decision(describe(names, chosen, paired, table, aggregate, p_value, len(measured)), paired, margin, table.unit)
        for (names, paired), p_value in zip(measured.items(), adjusted, strict=True)
    ]


def pairs_to_decide(table: Table) -> list[tuple[Any, Any]]:
    """Those that `compare` leads with, and each assist. A reference agent counts only if there is nothing else."""
    pairs = [(one.condition, one.baseline) for one in (*asked(table)[1], *effects(table, "assist"))]
    rivals = without_references(table).levels().keys()
    return [names for names in pairs if rivals >= set(names)] or pairs


def _decision(found: Difference, paired: Matched | None, margin: float | None, unit: str) -> Decision:
    metric = METRICS[found.metric]
    low, high = paired.contrast.interval(ALPHA / found.comparisons) if paired else (None, None)
    within = margin is not None and low is not None and high is not None and -margin <= low and high <= margin
    outcome = DIFFER if found.distinguishable else WITHIN_MARGIN if within else UNDECIDED
    sentence = f"{'Undecided' if outcome == UNDECIDED else 'Decided'}: {found.sentence}"
    if within:
        sentence = (
            f"Decided: {found.condition} is within {metric.show_margin(margin or 0)} of {found.baseline} on "
            f"{metric.title}{', though they differ' if found.distinguishable else ''}: {show_figures(found, unit)}."
        )
    figures = found.difference, found.low, found.high, found.n
    return Decision(outcome, found.condition, found.baseline, metric.name, *figures, sentence)
