"""Estimates and differences as tables of text."""

from collections.abc import Iterable, Sequence

import numpy as np

from misstep.analysis.clusters import aggregation_of
from misstep.analysis.conditions import show_level
from misstep.analysis.counts import Refusal, most_refused
from misstep.analysis.differences import Difference
from misstep.analysis.metrics import METRICS
from misstep.analysis.pairing import comparable_groups, same_worlds
from misstep.analysis.summary import Basis, Estimate, basis
from misstep.analysis.table import Rows, Table
from misstep.analysis.text_tables import TextTable
from misstep.io.text import count, quoted


def _mark(basis: Basis, cell: Estimate | Difference) -> str:
    return f" [{own}]" if (own := basis.own_count(cell)) else ""


def estimate_table(estimates: Sequence[Estimate], metrics: Iterable[str], basis: Basis) -> TextTable | None:
    """A row for each group, and a column for each of the metrics that has a value."""
    cells = {(tuple(one.group.items()), one.metric): one for one in estimates}
    measured = {one.metric for one in estimates if one.value is not None}
    grouped = {field for one in estimates[:1] for field in one.group}  # such a metric would only repeat the group
    if not (shown := [name for name in metrics if name in measured - grouped]):
        return None
    groups = dict.fromkeys(group for group, _ in cells)
    rows = [
        [show_level(level, field) for field, level in group]
        + [f"{cells[group, name]}{_mark(basis, cells[group, name])}" for name in shown]
        for group in groups
    ]
    fields = list(estimates[0].group)
    if fields and estimates[0].unit == "probe":
        fields[0] += ", on probes"
    titles = [METRICS[name].title.removeprefix("episode ") for name in shown]
    marked = any(_mark(basis, cells[group, name]) for group in groups for name in shown)
    return TextTable([*fields, *titles], rows, len(fields), marked)


def difference_table(differences: Sequence[Difference], by: str, basis: Basis) -> TextTable:
    """The differences on one metric."""
    metric = METRICS[differences[0].metric]
    rows = [
        [
            show_level(one.condition, by),
            show_level(one.baseline, by),
            metric.show(one.difference, difference=True),
            metric.show_interval(one.low, one.high, difference=True) + _mark(basis, one),
            f"{one.n:,}" if one.paired else f"{one.n:,}, unpaired",
            "yes" if one.distinguishable else "no",
            f"{one.n_needed:,}" if one.n_needed else "",
        ]
        for one in differences
    ]
    headers = [metric.title, "minus", "difference", "95% interval", "n", "differ", "run needed"]
    return TextTable(headers, rows, 2, any(_mark(basis, one) for one in differences))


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


def pairing_note(table: Table, by: str = "condition") -> str:
    """For the caption of a table of the rows that `pairing.described` gives."""
    unit = table.unit
    if same_worlds(table, by):
        return f"All rows are on the same {unit}s." if len(table.levels(by)) > 1 else ""
    own = f"Each row is on all of its own {unit}s."
    if len(comparable_groups(table, by)) == len(table.levels(by)):
        return f"{own} They have nothing in common, so they are not compared."
    if table.holds_logs or table.holds_probes:
        return f"{own} Two are compared on the {unit}s that they share."
    return (
        f"{own} Two are compared on the {unit}s that they share or, where those are few and the result says so, "
        "unpaired within the settings that both played."
    )


_LONGEST_COMMAND = 70
_NOTABLE_SHARE = 0.25  # of an agent's errors
_NOTABLE_NUMBER = 10
_MOST_NAMED = 3


def _command(refusal: Refusal) -> str:
    text = refusal.command
    return quoted(text if len(text) <= _LONGEST_COMMAND else f"{text[:_LONGEST_COMMAND]}…")


def refusal_table(refusals: Sequence[Refusal], by: str = "condition") -> TextTable:
    rows = [
        [show_level(one.condition, by), _command(one), f"{one.times:,}", f"{one.episodes:,}", f"{one.share:.0%}"]
        for one in refusals
    ]
    return TextTable([by, "most refused commands", "times", "episodes", "of its refused commands"], rows, left=2)


def refusal_findings(table: Table, by: str) -> list[str]:
    """A sentence for the agents that repeat one refused command most, if refusals are a large part of their errors."""
    lines = []
    for first in most_refused(table, by=by, most=1):
        part = table.levels(by)[first.condition]
        refused, errors = (int(np.nansum(part.numbers(field))) for field in ("union_refused_errors", "union_errors"))
        if refused >= max(_NOTABLE_NUMBER, _NOTABLE_SHARE * errors):
            lines.append(
                f"{refused:,} of the {errors:,} errors of {show_level(first.condition, by)} are commands that were "
                f"refused. The most repeated is {_command(first)}, {count(first.times, 'time')}."
            )
    return lines[:_MOST_NAMED]
