"""The page of a report on episodes with a map."""

import base64
import re
from pathlib import Path
from typing import Any, NamedTuple

from misstep.reporting import html
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, render
from misstep.reporting.map_report.subject import Subject
from misstep.reporting.map_report.terms import Term, all_terms, terms_in

_SCRIPTS = ("data", "paint", "map", "timeline", "tasks", "dialogue", "pane", "snapshot", "list", "replay")
_IN_A_REPLAY = ("error", "wasted", "target", "stale score")
_PIXELS_A_POINT = 1.9


class Picture(NamedTuple):
    """A chart as the page shows it. `wide` and `narrow` each hold an image's data URL, width and height."""

    name: str
    title: str
    caption: str
    headers: list[str]  # the texts in the figure, whose terms are explained as those of a table's headers are
    wide: tuple[str, int, int]
    narrow: tuple[str, int, int]

    @staticmethod
    def of(chart: Chart, figure: PanelFigure) -> "Picture":
        """Renders the figure for the page. This can shrink the figure, so save it to files first."""
        svg = render(figure, "svg", for_page=True).decode()
        wide = _image(svg, *figure.bbox.size)
        if figure.shrink_for_phone():
            svg = render(figure, "svg", for_page=True).decode()
        texts = re.findall(r"<text[^>]*>([^<]*)", svg)
        return Picture(chart.name, chart.title, chart.caption, texts, wide, _image(*figure.stacked(svg)))


def _image(svg: str, width: float, height: float) -> tuple[str, int, int]:
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
    return source, round(width * _PIXELS_A_POINT), round(height * _PIXELS_A_POINT)


def write_page(path: Path, subject: Subject, **values: Any) -> None:
    """Writes the page. `values` fill assets/page.html: title, preface, opening, contents, index and chunks."""
    terms = all_terms(subject.words)
    unexplained = list(terms)

    def explain(text: str, *, is_hidden: bool = False) -> list[Term]:
        """The terms that are new in the text. Those in a closed part of the page are explained again later."""
        new = terms_in(text, unexplained)
        unexplained[:] = [term for term in unexplained if is_hidden or term not in new]
        return new

    rows = [*subject.played.every.examples(), *subject.probed.every.examples()]
    names = {str(row[field]) for row in rows for field in ("condition", "agent") if row.get(field)}
    assets = ["replay.css", *(f"{name}.js" for name in _SCRIPTS)]
    values["replay_terms"] = [term for term in terms if term.name in _IN_A_REPLAY]
    html.write_page(path, "page.html", assets, names, explain=explain, unread=subject.unread, **values)
