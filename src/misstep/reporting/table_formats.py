"""Writes a table as CSV, Markdown or LaTeX, escaping names so that they stay plain text."""

import io
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tabulate import tabulate

from misstep.io.tables import write_csv
from misstep.reporting.table import Entry, Measure, ResultTable, entry_text

_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|~&$#!]")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    # A bracket or a star at the start of a row would be read as an argument of the line break before it.
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def name_pieces(name: str) -> list[str]:
    """The name, split where a line may end."""
    return re.split(r"(?<=[ ,:/-])(?! )", name)


def as_csv(table: ResultTable, method: Mapping[str, Any]) -> str:
    """The numbers at full precision, with columns for intervals and counts. `method` adds further columns."""
    measured = [
        next((entry for entry in column if isinstance(entry, Measure)), None)
        for column in zip(*table.rows, strict=True)
    ]

    def fields(header: str, entry: Entry, example: Measure | None) -> Iterator[tuple[str, Any]]:
        name = header.replace(" ", "_")
        yield name, entry.value if isinstance(entry, Measure) else entry
        if example:
            yield from ((f"{name}_{end}", getattr(entry, end, None)) for end in ("low", "high", "own_count"))
            if example.is_difference:
                yield f"{name}_distinguishable", getattr(entry, "starred", None)

    rows = (
        dict(field for column in zip(table.headers, row, measured, strict=True) for field in fields(*column))
        for row in table.rows
    )
    text = io.StringIO()
    # The own counts are mostly empty, so they stand last.
    write_csv(
        (dict(sorted({**row, **method}.items(), key=lambda one: one[0].endswith("_own_count"))) for row in rows), text
    )
    return text.getvalue()


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", entry_text(text))


def as_markdown(table: ResultTable) -> str:
    rows = [[markdown_text(cell) for cell in row] for row in table.text_rows]
    sides = ["left" if is_text else "right" for is_text in table.is_text]
    text = tabulate(rows, list(map(markdown_text, table.headers)), "pipe", disable_numparse=True, colalign=sides)
    return f"{text}\n\n{markdown_text(f'{table.title}. {table.caption}')}\n"


def as_latex(table: ResultTable) -> str:
    """A table for `\\input`. Intervals stand on a line of their own, so that the table fits a page.

    tabulate is not used, because LaTeX would read a bracket or a star at the start of its rows as an argument.
    """
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{_latex(f'{table.title}. {table.caption}')}}}",
        rf"\label{{tab:{table.name}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join('l' if is_text else 'r' for is_text in table.is_text)}}}",
        r"\toprule",
        _latex_row(map(_stacked, table.headers, table.is_text)),
        r"\midrule",
    ]
    for row in table.rows:
        lines.append(_latex_row(_latex(entry) for entry in row))
        intervals = [_signed(entry.small_print) if isinstance(entry, Measure) else "" for entry in row]
        if any(intervals):
            lines.append(_latex_row(text and rf"{{\scriptsize {text}}}" for text in intervals) + "[2pt]")
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}}", r"\end{table*}", ""])


def _latex(entry: Entry) -> str:
    return _signed(entry.text) if isinstance(entry, Measure) else entry_text(entry).translate(_LATEX)


def _signed(number: str) -> str:
    return re.sub(r"[-+](?=\d)", r"$\g<0>$", number.translate(_LATEX))


def _stacked(header: str, is_text: bool) -> str:
    return rf"\shortstack[{'l' if is_text else 'r'}]{{" + r"\\".join(map(_latex, textwrap.wrap(header, 14))) + "}"


def _latex_row(entries: Iterable[str]) -> str:
    return " & ".join(entries) + r" \\"
