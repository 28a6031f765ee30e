"""One HTML file that needs nothing else, and is allowed to load nothing else."""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

import misstep
from misstep.reporting import html
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, render
from misstep.reporting.map_report.opening import Opening
from misstep.reporting.map_report.subject import Subject
from misstep.reporting.map_report.terms import Term, all_terms, terms_in
from misstep.reporting.table import ResultTable

# They share one scope, in this order.
_SCRIPTS = ("dom", "data", "paint", "map", "timeline", "tasks", "dialogue", "pane", "snapshot", "list", "replay")
_STYLES = ("page", "replay")
_IN_A_REPLAY = ("error", "wasted", "target", "stale score")
_PIXELS_A_POINT = 1.9


class Image(NamedTuple):
    source: str
    width: int
    height: int

    @staticmethod
    def of(svg: str, width: float, height: float) -> "Image":
        """From an SVG and its size in points."""
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        return Image(source, round(width * _PIXELS_A_POINT), round(height * _PIXELS_A_POINT))


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    headers: list[str]  # the texts in the figure
    wide: Image
    narrow: Image

    @staticmethod
    def of(chart: Chart, figure: PanelFigure) -> "Picture":
        """This can shrink the figure, so save it first."""
        svg = render(figure, "svg", for_page=True).decode()
        wide = Image.of(svg, *figure.bbox.size)
        if figure.shrink_for_phone():
            svg = render(figure, "svg", for_page=True).decode()
        return Picture(
            chart.name,
            chart.title,
            chart.caption,
            re.findall(r"<text[^>]*>([^<]*)", svg),
            wide,
            Image.of(*figure.stacked(svg)),
        )


def page(
    subject: Subject,
    opening: Opening,
    contents: Mapping[Any, Sequence[Picture | ResultTable]],
    replays: tuple[dict[str, Any], list[str]],
    title: str,
    preface: str,
) -> str:
    """`replays` is what `payload` gives."""
    script = "".join(html.asset(f"{name}.js") for name in _SCRIPTS)
    style = html.colour_variables() + "".join(html.asset(f"{name}.css") for name in _STYLES)
    (index, chunks), terms = replays, all_terms(subject.words)
    unexplained = list(terms)

    def explain(text: str, *, is_hidden: bool = False) -> list[Term]:
        """The terms that are new in the text. Those in a closed part of the page are explained again later."""
        new = terms_in(text, unexplained)
        unexplained[:] = [term for term in unexplained if is_hidden or term not in new]
        return new

    return html.template(html.asset("page.html")).render(
        title=title,
        preface=preface,
        opening=opening,
        findings=_split_at_names(opening.findings, subject),
        explain=explain,
        replay_terms=[term for term in terms if term.name in _IN_A_REPLAY],
        contents=contents,
        index=index,
        chunks=map(Markup, chunks),
        policy=Markup(html.policy(script, style)),
        script=Markup(script),
        style=Markup(style),
        version=misstep.__version__,
    )


def _split_at_names(lines: Sequence[str], subject: Subject) -> list[list[str]]:
    """Every second piece of a line is a name. "A random move" and "1 is random" do not name the agent `random`."""
    rows = [*subject.played.every.examples(), *subject.probed.every.examples()]
    names = {str(row[field]) for row in rows for field in ("condition", "agent") if row.get(field)}
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return [re.split(rf"(?<!\S)(?<! a )(?<!\d is )({any_name})(?=[,.:]?(?:\s|$))", line) for line in lines]
