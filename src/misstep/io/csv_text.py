"""Reads CSV with named columns, in the variants that spreadsheets and data frames save."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from misstep import limits
from misstep.errors import InputError
from misstep.io.lines import join_lines

_MOST_TITLE_LINES = 10


class Cells(NamedTuple):
    line: int
    by_name: dict[str, str]


def column_name(cell: str) -> str:
    """Normalises a column's name: `Tool Name`, `tool-name` and `toolName` all become `tool_name`."""
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", "_", cell.strip().strip('"\ufeff')).lower()


def as_table(
    lines: Iterator[str], name: str, is_header: Callable[[Sequence[str]], bool]
) -> tuple[Iterator[Cells] | None, Iterator[str]]:
    """Returns the rows if `is_header` accepts one of the first lines. Otherwise returns None and all the lines."""
    head: list[str] = []
    for line in islice(lines, _MOST_TITLE_LINES):
        head.append(line)
        if line.lstrip().startswith(("{", "[")):
            break
        for delimiter in ",;\t|":
            names = [
                column_name(cell)
                for cell in next(csv.reader([line[:10_000].replace("\0", "")], delimiter=delimiter), [])
            ]
            if is_header(names):
                return _rows(lines, name, names, delimiter, len(head)), iter(())
    return None, chain(head, lines)


def _rows(lines: Iterator[str], name: str, names: list[str], delimiter: str, skipped: int) -> Iterator[Cells]:
    if twice := next((column for column in names if column and names.count(column) > 1), None):
        raise InputError(f"{name}, line {skipped}: two columns are named {twice!r}. Rename one.")
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARS))
    lines = (line[0] for line in re.finditer(r".*\n|.+", join_lines(lines, name)))  # its size is checked first
    # Spaces at a line's end are dropped only after a closing quote, where they would be an error.
    reader = csv.reader(
        (re.sub(r'(?<=") +$', "", line) for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    line = skipped + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise InputError(
                    f"{name}, line {line}: {len(cells)} cells under {len(names)} names. "
                    f"Put quotes around a cell that holds {delimiter!r}."
                )
            is_header_again = all(column_name(cell[:200]) == column for cell, column in zip(cells, names, strict=False))
            if any(cell.strip() for cell in cells) and not is_header_again:
                padded = chain(cells, [""] * len(names))
                yield Cells(line, {column: cell.strip() for column, cell in zip(names, padded, strict=False) if column})
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: the table is cut off, or its quotes do not match ({error}).") from None
