"""Computes curves from the rows' marks for each step: measures along an episode, and success at smaller budgets."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from misstep.analysis.clusters import aggregation_of, clusters_of, totals, usable
from misstep.analysis.intervals import interval
from misstep.analysis.metrics import METRICS, Metric, Parts, step_marks
from misstep.analysis.table import Floats, Rows, Table, distinct

COURSE_MEASURES = ("exploration_error_rate", "exploitation_error_rate", "coverage", "new_cells_while_ready")


class Point(NamedTuple):
    """A value at `x`, with its 95% interval, and the number of independent clusters behind it."""

    x: float
    value: float
    low: float | None
    high: float | None
    clusters: int


def course(rows: Rows, *, bins: int = 10, aggregate: str = "mean") -> dict[str, list[Point]]:
    """Returns a curve for each of COURSE_MEASURES, against the share of the episode that has been played.

    Every episode is cut into `bins` equal parts, so that the short ones do not drop out of the later points. Rates
    count the agent's own moves, and are placed at the middle of their part. Coverage is placed at the end, and is
    left out for rows that do not say at which steps it grew.
    """
    table = Table.of(rows)
    aggregate = aggregation_of(table, aggregate)
    table = table.take(np.array([isinstance(cases, str) for cases in table.values("cases")], dtype=bool))
    if not table.rows:
        return {measure: [] for measure in COURSE_MEASURES}
    steps = table.numbers("steps").astype(np.intp)
    episode = np.repeat(np.arange(len(table)), steps)
    index = np.arange(steps.sum()) - (np.cumsum(steps) - steps)[episode]
    slot = episode * bins + (2 * index + 1) * bins // (2 * steps[episode])

    def marked(field: str, marks: str, otherwise: str = " ") -> NDArray[np.bool_]:
        texts = (
            step_marks(row, field) or otherwise * size for row, size in zip(table.rows, steps.tolist(), strict=True)
        )
        return np.isin(np.frombuffer("".join(texts).encode(), np.uint8), list(marks.encode()))

    def counts(flags: NDArray[np.bool_]) -> Floats:
        return np.bincount(slot[flags], minlength=len(table) * bins).reshape(-1, bins).astype(float)

    def curve(metric: str, amounts: Floats, opportunities: Floats, places: Floats) -> list[Point]:
        found = (
            _point(table, METRICS[metric], Parts(amount, offered), float(x), aggregate)
            for amount, offered, x in zip(amounts.T, opportunities.T, places, strict=True)
        )
        return [point for point in found if point]

    def rate(events: NDArray[np.bool_], cases: str) -> list[Point]:
        eligible = marked("cases", cases) & own
        return curve("union_error_rate", counts(events & eligible), counts(eligible), (np.arange(bins) + 0.5) / bins)

    own, errors, new = marked("movers", "A", "A"), marked("errors", "1"), marked("new_cells", "1")
    # Beyond the grid, `new_cells` also marks the first try of an exit.
    visits = counts(marked("new_places" if all(table.values("new_places")) else "new_cells", "1"))
    seen = np.cumsum(np.column_stack([np.ones(len(table)), visits]), axis=1)
    cells = np.broadcast_to(table.numbers("open_cells")[:, None], seen.shape)
    is_exact = not (np.abs(seen[:, -1] / cells[:, -1] - table.numbers("coverage")) > 1e-9).any()
    coverage = curve("coverage", seen, cells, np.linspace(0, 1, bins + 1)) if is_exact else []
    curves = rate(errors, "14"), rate(errors, "234"), coverage, rate(new, "234")
    sources = "errors", "errors", "new_cells", "new_cells"
    return {
        measure: [] if None in table.values(source) else points
        for measure, source, points in zip(COURSE_MEASURES, sources, curves, strict=True)
    }


def budget_multiplier(rows: Rows) -> float | None:
    """The budget divided by the number of open cells, if that ratio is the same in every row, and otherwise None."""
    table = Table.of(rows)
    if not table.rows:
        return None
    budgets, cells = table.numbers("budget"), table.numbers("open_cells")
    least = float(np.max(budgets / cells))
    return least if least < np.min((budgets + 1) / cells) else None


def success_by_budget(rows: Rows, *, points: int = 24, aggregate: str = "mean") -> list[Point]:
    """The success that would result if each episode were cut off after a share `x` of its own budget.

    Agents are not told their budget, so with a smaller one they would have made the same first moves.
    """
    table = Table.of(rows)
    aggregate = aggregation_of(table, aggregate)
    budgets, steps = table.numbers("budget"), table.numbers("steps")
    found = []
    for index in range(points + 1):
        parts = Parts(table.numbers("success") * (steps * points <= budgets * index), np.isfinite(budgets) * 1.0)
        found.append(_point(table, METRICS["success"], parts, index / points, aggregate))
    return [point for point in found if point]


def _point(table: Table, metric: Metric, parts: Parts, x: float, aggregate: str) -> Point | None:
    if not (kept := usable(parts)).any():
        return None
    clusters = clusters_of(table)[1]
    sums = totals(table, metric, parts, kept, clusters, aggregate)
    return Point(x, sums.value, *interval(sums), distinct(clusters[kept]))
