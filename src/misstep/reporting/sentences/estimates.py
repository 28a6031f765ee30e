"""Estimates and differences as tables of text."""

from collections.abc import Iterable, Sequence

from misstep.analysis.conditions import show_level
from misstep.analysis.metrics import METRICS
from misstep.analysis.paired import Difference
from misstep.analysis.summary import Basis, Estimate
from misstep.analysis.text_tables import TextTable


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
