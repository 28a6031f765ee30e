"""Where a report is written, and the files that it has written."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from misstep.io.text import listed
from misstep.io.writing import replacing
from misstep.reporting.figures import style
from misstep.reporting.table import Block, ResultTable, notebook_html
from misstep.reporting.table_formats import as_csv, as_latex, as_markdown, markdown_text

_MOST_NAMED = 4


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
        for suffix, text in (("csv", as_csv(table, method)), ("md", as_markdown(table)), ("tex", as_latex(table))):
            self.write(folder / f"{table.name}.{suffix}", text)

    def write_figure(self, folder: Path, name: str, figure: Figure) -> None:
        for kind in style.FORMATS:
            self.write(folder / f"{name}.{kind}", style.render(figure, kind))

    def write_captions(self, folder: Path, captions: Mapping[str, str], terms: Sequence[str] = ()) -> None:
        """Writes each figure's caption under its name, and then the meanings of the terms that they use."""
        parts = [f"## {name}\n\n{markdown_text(caption)}\n" for name, caption in captions.items()]
        parts += ["## Terms\n\n" + "".join(f"- {markdown_text(term)}\n" for term in terms)] * bool(terms)
        self.write(folder / "captions.md", "\n".join(parts))

    def _repr_html_(self) -> str | None:
        return notebook_html([*self.screen, f"Wrote {listed(self, _MOST_NAMED)}."]) if self.screen else None
