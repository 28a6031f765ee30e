"""Results as tables of text, which a terminal and a notebook then show in their own ways. It needs no NumPy."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from misstep.io.text import printable


class TextTable(NamedTuple):
    """The first `left` columns hold names, and the others figures. `marked` says that a cell gives its own count."""

    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    marked: bool = False


Block = str | TextTable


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
