"""Says how large a run must be: as a forecast before it is played, and by testing its results while it is played."""

from dataclasses import dataclass, field
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from scipy import special

from misstep.analysis.clusters import aggregation_of, usable
from misstep.analysis.contrasts import asked, effects
from misstep.analysis.differences import Difference, Names, corrected_with, difference_of
from misstep.analysis.intervals import POWER, holm
from misstep.analysis.looks import ALPHA, FIRST_LOOK, level, looks
from misstep.analysis.matching import pair
from misstep.analysis.metrics import METRICS, metrics_for
from misstep.analysis.pairing import without_references
from misstep.analysis.table import Rows, Table, distinct

TYPICAL_LAPSE = 0.4


@dataclass(frozen=True, kw_only=True)
class Decision(Difference):
    """A Difference that a run may stop on. Its `outcome` is "differ", "within_margin" or "undecided"."""

    outcome: str
    within: float | None = field(repr=False)  # the margin, if the difference is shown to lie within it

    @property
    def settled(self) -> bool:
        return self.outcome != "undecided"


def decide(rows: Rows, metric: str, margin: float | None = None, pairs: list[Names] | None = None) -> list[Decision]:
    """Tests each pair on the worlds that the two share, as `compare` would. The default is `pairs_to_decide`."""
    table = Table.of(rows)
    (chosen,) = metrics_for(table, metric)
    parts, aggregate = table.levels(), aggregation_of(table, "mean")
    pairs = pairs or pairs_to_decide(table)
    measured = {names: pair(parts[names[0]], parts[names[1]], chosen, aggregate) for names in pairs}
    adjusted = holm([matched.contrast.p_value if matched else 1 for matched in measured.values()])
    decisions = []
    for (names, matched), p_adjusted in zip(measured.items(), adjusted, strict=True):
        one = difference_of(names, chosen, matched, table, aggregate, p_adjusted, len(measured))
        low, high = matched.contrast.interval(ALPHA / len(measured)) if matched else (None, None)
        within = margin is not None and low is not None and high is not None and -margin <= low and high <= margin
        outcome = "differ" if one.distinguishable else "within_margin" if within else "undecided"
        decisions.append(Decision(**vars(one), outcome=outcome, within=margin if within else None))
    return decisions


def pairs_to_decide(table: Table) -> list[Names]:
    """The pairs that `compare` shows first, and those for each assist. Reference agents count only as a last resort."""
    pairs = [(one.condition, one.baseline) for one in (*asked(table)[1], *effects(table, "assist"))]
    rivals = without_references(table).levels().keys()
    return [names for names in pairs if rivals >= set(names)] or pairs


class Size(NamedTuple):
    """The number of worlds or probes for a fixed plan, and the most that a run which may stop early should need."""

    fixed: int
    until_decided: int


def size_needed(pilot: Table, metric: str, gap: float, comparisons: int) -> Size | None:
    """The size that shows a true `gap` in success or in a lapse four times in five.

    The pilot run says how many choices a world offers, and how hard they are. Returns None if it offered none.
    """
    if not (variance := _variance(pilot, metric)):
        return None
    units, draws, graphs = (distinct(codes) for codes in (pilot.units, *map(pilot.codes, ("world_id", "graph_id"))))

    def enough(size: int, alpha: float) -> bool:
        freedom = max(1, size * (graphs if graphs > 1 else draws) / draws - 1)
        errors = special.stdtrit(freedom, 1 - alpha / 2) + special.stdtrit(freedom, POWER)
        return bool(errors**2 * 2 * variance / size <= gap**2)

    # `compare` corrects the skills together, whereas a stopping rule tests its own metric alone.
    family = sum(usable(METRICS[name].read(pilot)).any() for name in corrected_with(pilot, metric)) or 1
    alpha = ALPHA / comparisons
    round_sizes = chain(range(FIRST_LOOK, 10), (size * 10**power for power in count() for size in range(10, 100)))
    fixed = next(size for size in round_sizes if enough(size, alpha / family))
    limit = next(size for size in looks() if enough(size, level(alpha, size)))
    return Size(*(-(-size * units // draws) for size in (fixed, limit)))


def _variance(pilot: Table, metric: str) -> float | None:
    """The variance that one agent's value in one world is assumed to have."""
    if metric == "success":
        return 0.25  # the most that it can be
    parts = METRICS[metric].read(pilot)
    assert parts.trials is not None
    chosen = parts.opportunities > 0
    if not chosen.any():
        return None
    chances, choices = parts.opportunities[chosen], parts.trials[chosen]
    errors = TYPICAL_LAPSE * chances
    return float(np.sum(errors * (1 - errors / choices)) / chances.sum() ** 2) * distinct(pilot.codes("world_id"))
