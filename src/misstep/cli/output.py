"""Prints results on standard output, as JSON Lines or tables, and the notices of the library on standard error."""

import logging
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from misstep.io.tables import write_json_lines
from misstep.io.text import dollars, printable

T = TypeVar("T")
Column = tuple[str, Callable[[T], str]]


def print_json_lines(rows: Iterable[Mapping[str, Any]]) -> None:
    write_json_lines(rows, sys.stdout)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[str]], caption: str = "", left: int = 1) -> None:
    """Prints a table whose first `left` columns are aligned left. Cells are never read as markup, nor cut short."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, header in enumerate(headers):
        table.add_column(Text(printable(header)), justify="left" if index < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 1000)
    console.print(table)
    if caption:
        console.print(Text(printable(caption), style="dim"))


def number(value: float | None, style: str = ".3f") -> str:
    return "-" if value is None else format(value, style)


def print_columns(
    heading: str, named: Mapping[str, T], always: Sequence[Column[T]], where_any: Sequence[Column[T]], caption: str
) -> None:
    """Prints a row for each item. A column of `where_any` is left out if it would hold only zeros and dashes."""
    shown = [column for column in where_any if any(column[1](item) not in ("0", "-") for item in named.values())]
    columns = [*always, *shown]
    rows = ([name, *(cell(item) for _, cell in columns)] for name, item in named.items())
    print_table([heading, *(header for header, _ in columns)], rows, caption)


def tokens_cell(usage: Mapping[str, Any]) -> str:
    tokens = usage["input_tokens"], usage["output_tokens"]
    return "-" if None in tokens else f"{sum(tokens):,}"


def cost_cell(usage: Mapping[str, Any]) -> str:
    if usage["cost"] is not None:
        return dollars(usage["cost"])
    return "unknown" if usage["calls"] else "-"


class _Notices(logging.Handler):
    """Prints log records on standard error, which it looks up each time because a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + printable(record.getMessage()), file=sys.stderr)


_NOTICES = _Notices()


def print_notices() -> None:
    logger = logging.getLogger("misstep")
    logger.addHandler(_NOTICES)
    logger.setLevel(logging.INFO)
