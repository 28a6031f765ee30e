"""Orders conditions on one metric, with ties where the data cannot separate two."""

from dataclasses import dataclass
from typing import Any

from misstep.analysis.metrics import metrics_for
from misstep.analysis.paired import differences
from misstep.analysis.pairing import described
from misstep.analysis.summary import Estimate, summarize
from misstep.analysis.table import Rows


@dataclass(frozen=True)
class Rank:
    """`rank` is 1 plus the number of conditions shown to be better. `tied_with` lists those not told apart from it."""

    condition: Any
    rank: int
    tied_with: tuple[Any, ...]
    estimate: Estimate

    def row(self) -> dict[str, Any]:
        return {"rank": self.rank, **self.estimate.row(), "tied_with": list(self.tied_with)}


def rank(rows: Rows, metric: str, *, by: str = "condition", aggregate: str = "mean") -> list[Rank]:
    """Best first. Each level is described on its own episodes, and is set against each other by `differences`.

    Rank on success or on a lapse. Error rates describe behaviour, and each agent makes its own denominators.
    """
    if not (table := described(rows, by=by)):
        return []
    sign = -1 if metrics_for(table, metric)[0].better == "higher" else 1
    estimates = [one for one in summarize(table, by=by, metrics=metric, aggregate=aggregate) if one.value is not None]
    estimates.sort(key=lambda one: sign * (one.value or 0))
    names = [one.group[by] for one in estimates]
    gaps = differences(table, by=by, metrics=metric, aggregate=aggregate)
    tied = {frozenset((one.condition, one.baseline)) for one in gaps if one.n and not one.distinguishable}
    beaten = {
        (one.condition, one.baseline) if sign * (one.difference or 0) > 0 else (one.baseline, one.condition)
        for one in gaps
        if one.distinguishable
    }
    ranks = [
        Rank(
            name,
            1 + sum((name, other) in beaten for other in names),
            tuple(other for other in names if frozenset((name, other)) in tied),
            one,
        )
        for name, one in zip(names, estimates, strict=True)
    ]
    return sorted(ranks, key=lambda one: one.rank)
