"""A table of results, which a terminal, a notebook, a page and a file each show in their own way."""

import re
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from misstep.analysis.differences import Difference
from misstep.analysis.metrics import METRICS
from misstep.analysis.summary import Basis, Estimate
from misstep.io.text import printable


def title_of(metric: str) -> str:
    """The metric's name in a heading. Episodes and probes never share a table, so the word "episode" is left out."""
    return METRICS[metric].title.removeprefix("episode ")


class Measure(NamedTuple):
    """A cell that holds an estimate or a difference, with its 95% interval.

    `own_count` is the number of clusters behind the value, if that is smaller than the number in the caption.
    """

    metric: str
    value: float | None
    low: float | None = None
    high: float | None = None
    own_count: int | None = None
    is_difference: bool = False
    starred: bool = False

    @staticmethod
    def of(one: Estimate, basis: Basis) -> "Measure":
        return Measure(one.metric, one.value, one.low, one.high, basis.own_count(one))

    @staticmethod
    def of_difference(one: Difference, basis: Basis) -> "Measure":
        return Measure(one.metric, one.difference, one.low, one.high, basis.own_count(one), True, one.distinguishable)

    @property
    def text(self) -> str:
        return METRICS[self.metric].show(self.value, self.is_difference) + "*" * self.starred

    @property
    def interval(self) -> str:
        return "" if self.low is None else METRICS[self.metric].show_interval(self.low, self.high, self.is_difference)

    @property
    def mark(self) -> str:
        return "" if self.own_count is None else f"[{self.own_count:,}]"

    @property
    def small_print(self) -> str:
        return f"{self.interval} {self.mark}".strip()

    def __str__(self) -> str:
        return " ".join(filter(None, (self.text, self.interval and f"({self.interval})", self.mark)))


Entry = str | int | Measure | None


def entry_text(entry: Entry) -> str:
    """The cell as one line of text, without its interval."""
    if isinstance(entry, Measure):
        return entry.text
    return "-" if entry is None else f"{entry:,}" if isinstance(entry, int) else " ".join(printable(entry).split())


def name_pieces(name: str) -> list[str]:
    """The name, split where a line may end."""
    return re.split(r"(?<=[ ,:/-])(?! )", name)


class ResultTable(NamedTuple):
    """Rows of names and numbers under their headers.

    In a terminal or a notebook the first `left` columns are aligned left. A table in a report also has a `title`,
    a `caption`, and a `name` for the files that it is saved in.
    """

    headers: Sequence[str]
    rows: Sequence[Sequence[Entry]]
    left: int = 1
    name: str = ""
    title: str = ""
    caption: str = ""

    @property
    def text_rows(self) -> list[list[str]]:
        """Every cell as text, with its interval."""
        return [[str(one) if isinstance(one, Measure) else entry_text(one) for one in row] for row in self.rows]

    @property
    def is_text(self) -> list[bool]:
        """For each column, whether it holds words and not numbers."""
        return [any(isinstance(entry, str) for entry in column) for column in zip(*self.rows, strict=True)]

    @property
    def has_own_counts(self) -> bool:
        return any(isinstance(entry, Measure) and entry.mark for row in self.rows for entry in row)


Block = str | ResultTable


def count_legend(basis: Basis) -> str:
    """The key to the cells that give their own count."""
    return f"[n] marks a figure that rests on only n {basis.nouns[1]}."


def report_table(
    name: str,
    title: str,
    caption: str,
    headers: Sequence[str],
    rows: Sequence[Sequence[Entry]],
    basis: Basis | None = None,
) -> ResultTable:
    """A table for a report. If a cell gives its own count, the caption ends with the key that `basis` has for it."""
    table = ResultTable(headers, rows, name=name, title=title)
    if basis and table.has_own_counts:
        caption = f"{caption} {count_legend(basis)}"
    return table._replace(left=sum(table.is_text), caption=caption)


def notebook_html(blocks: Iterable[Block]) -> str:
    """Paragraphs and tables as HTML for a notebook. The classes stop it from reading a `$` in a name as mathematics."""

    def line(cells: Sequence[str], tag: str, left: int) -> str:
        sides = ["left" if index < left else "right" for index in range(len(cells))]
        each = zip(sides, map(escape, map(printable, cells)), strict=True)
        return "<tr>" + "".join(f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in each) + "</tr>"

    parts = []
    for block in filter(None, blocks):
        if isinstance(block, str):
            parts.append(f"<p>{escape(printable(block))}</p>")
        else:
            body = "".join(line(row, "td", block.left) for row in block.text_rows)
            parts.append(f"<table><thead>{line(block.headers, 'th', block.left)}</thead><tbody>{body}</tbody></table>")
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
