"""Writes a report's files: tables as CSV, Markdown and LaTeX, in which names stay plain text, and figures."""

import io
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure
from tabulate import tabulate

from misstep.io.tables import write_csv
from misstep.io.text import listed
from misstep.io.writing import replacing
from misstep.reporting.figures import style
from misstep.reporting.table import Block, Entry, Measure, ResultTable, entry_text, notebook_html

_MOST_NAMED = 4
_MARKDOWN_SPECIALS = re.compile(r"[\\`*_\[\]<>|~&$#!]")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    # A bracket or a star at the start of a row would be read as an argument of the line break before it.
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


class ReportOutput(NamedTuple):
    """The page's file, the folders for figures and tables (each None if it is not wanted), and the page's heading."""

    page: Path | None
    figures: Path | None = None
    tables: Path | None = None
    title: str = "Report"
    preface: str = ""
    progress: bool = True


class Written(list[Path]):
    """The paths that a report wrote. A notebook also shows `screen`, which holds the findings and the main tables."""

    def __init__(self) -> None:
        self.screen: list[Block] = []

    def write(self, path: Path, content: str | bytes) -> None:
        with replacing(path) as draft:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
        self.append(path)

    def write_table(self, folder: Path, table: ResultTable, method: Mapping[str, Any]) -> None:
        for suffix, text in (("csv", _as_csv(table, method)), ("md", _as_markdown(table)), ("tex", _as_latex(table))):
            self.write(folder / f"{table.name}.{suffix}", text)

    def write_figure(self, folder: Path, name: str, figure: Figure) -> None:
        for kind in style.FORMATS:
            self.write(folder / f"{name}.{kind}", style.render(figure, kind))

    def write_captions(self, folder: Path, captions: Mapping[str, str], terms: Sequence[str] = ()) -> None:
        """Writes each figure's caption under its name, and then the meanings of the terms that they use."""
        parts = [f"## {name}\n\n{_markdown_text(caption)}\n" for name, caption in captions.items()]
        parts += ["## Terms\n\n" + "".join(f"- {_markdown_text(term)}\n" for term in terms)] * bool(terms)
        self.write(folder / "captions.md", "\n".join(parts))

    def _repr_html_(self) -> str | None:
        return notebook_html([*self.screen, f"Wrote {listed(self, _MOST_NAMED)}."]) if self.screen else None


def _as_csv(table: ResultTable, method: Mapping[str, Any]) -> str:
    """The numbers at full precision, with columns for intervals and counts. `method` adds further columns."""
    columns: dict[str, list[Any]] = {}
    for header, column in zip(table.headers, zip(*table.rows, strict=True), strict=True):
        name, measures = header.replace(" ", "_"), [entry for entry in column if isinstance(entry, Measure)]
        columns[name] = [entry.value if isinstance(entry, Measure) else entry for entry in column]
        for part in ("low", "high", "own_count") if measures else ():
            columns[f"{name}_{part}"] = [getattr(entry, part, None) for entry in column]
        if measures and measures[0].is_difference:
            columns[f"{name}_distinguishable"] = [getattr(entry, "starred", None) for entry in column]
    columns |= {name: [value] * len(table.rows) for name, value in method.items()}
    order = sorted(columns, key=lambda name: name.endswith("_own_count"))  # these are mostly empty, so they go last
    text = io.StringIO()
    write_csv(({name: columns[name][row] for name in order} for row in range(len(table.rows))), text)
    return text.getvalue()


def _markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIALS.sub(r"\\\g<0>", entry_text(text))


def _as_markdown(table: ResultTable) -> str:
    rows = [[_markdown_text(cell) for cell in row] for row in table.text_rows]
    sides = ["left" if is_text else "right" for is_text in table.is_text]
    text = tabulate(rows, list(map(_markdown_text, table.headers)), "pipe", disable_numparse=True, colalign=sides)
    return f"{text}\n\n{_markdown_text(f'{table.title}. {table.caption}')}\n"


def _as_latex(table: ResultTable) -> str:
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
