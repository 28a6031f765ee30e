"""Results as tables of text, which a terminal and a notebook then show in their own ways."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from misstep.analysis.conditions import show_level
from misstep.analysis.metrics import METRICS
from misstep.analysis.paired import Difference
from misstep.analysis.summary import Basis, Estimate
from misstep.text import printable


class TextTable(NamedTuple):
    """The first `left` columns hold names, and the others figures. `marked` says that a cell gives its own count."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    marked: bool = False


Block = str | TextTable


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


def row_table(rows: Sequence[Mapping[str, Any]]) -> TextTable:
    """Any flat rows. Their sentences would only repeat the figures."""
    headers = [name for name in dict.fromkeys(name for row in rows for name in row) if name not in _TOO_LONG]
    return TextTable(headers, [[_cell(row.get(name)) for name in headers] for row in rows])


_TOO_LONG = ("sentence", "points")


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    return "-" if value is None else f"{value:,.4g}" if isinstance(value, float) else str(value)


def html(blocks: Iterable[Block]) -> str:
    """For a notebook. The classes keep its mathematics renderer off a `$` in a name."""
    parts = [f"<p>{_text(block)}</p>" if isinstance(block, str) else _html_table(block) for block in blocks if block]
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _text(text: str) -> str:
    return escape(printable(text))


def _html_table(table: TextTable) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        sides = ("left" if index < table.left else "right" for index in range(len(cells)))
        each = (
            f'<{tag} style="text-align:{side}">{_text(cell)}</{tag}>' for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{''.join(each)}</tr>"

    body = "".join(line(row, "td") for row in table.rows)
    return f"<table><thead>{line(table.headers, 'th')}</thead><tbody>{body}</tbody></table>"
