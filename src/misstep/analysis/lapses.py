"""Lapses on probes: the errors made, over the errors expected of a random legal move."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from misstep.analysis.conditions import show_level
from misstep.analysis.metrics import LAPSES, SKILLS
from misstep.analysis.summary import Estimate, estimate, summarize
from misstep.analysis.table import Rows, Table

_NO_LAPSE = 0.005  # an interval that starts below this is printed as starting at 0.00


def lapse_rows(probe_rows: Rows, *, by: str = "condition") -> list[dict[str, Any]]:
    """A flat row for each level of `by`: `probes` answered, and each third's lapse with its `_low` and `_high`."""
    rows = []
    for group, part in Table.of(probe_rows).split(by):
        row = {**group, "probes": len(part)}
        for one in summarize(part, by=(), metrics=LAPSES):
            row |= {one.metric: one.value, f"{one.metric}_low": one.low, f"{one.metric}_high": one.high}
        rows.append(row)
    return rows


def too_easy(lapses: Iterable[Mapping[str, Any]], *, by: str = "condition") -> list[str]:
    """Advice, if any of these `lapse_rows` has a lapse that is below chance, and can't be told from 0."""
    names = []
    for row in lapses:
        ends = {third: (row[f"{third}_lapse_low"], row[f"{third}_lapse_high"]) for third in SKILLS}
        if easy := [third for third, (low, high) in ends.items() if low is not None and low < _NO_LAPSE and high < 1]:
            names.append(f"{show_level(row[by], by)} ({', '.join(easy)})")
    advice = (
        f"A lapse can't be told from 0 for {' and '.join(names)}. Single moves may be too easy to rank such agents. "
        "Compare wasted steps in whole episodes, with misstep run, or choose a harder environment with --env, such "
        "as TextWorld or Minigrid."
    )
    return [advice] if names else []


def lapse_curve(
    probe_rows: Rows, *, against: str = "fact_age", metric: str = "lapse", by: str = "condition", bins: int = 5
) -> list[Estimate]:
    """A lapse in bins of `against` that hold about equally many probes, and are the same for every level of `by`.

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
