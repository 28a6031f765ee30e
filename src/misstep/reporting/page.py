"""One HTML file that needs nothing else, and is allowed to load nothing else."""

import base64
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup
from matplotlib.figure import Figure

import misstep
from misstep.reporting import html
from misstep.reporting.figures.style import NARROW, Chart, render
from misstep.reporting.opening import Opening
from misstep.reporting.outline import Section
from misstep.reporting.payload import payload
from misstep.reporting.sheet import Sheet
from misstep.reporting.subject import Subject

# They share one scope, in this order.
_SCRIPTS = ("dom", "data", "paint", "map", "timeline", "tasks", "dialogue", "pane", "snapshot", "list", "replay")
_STYLES = ("page", "replay")
_PIXELS_AN_INCH = 130


class Image(NamedTuple):
    source: str
    width: int
    height: int

    @staticmethod
    def of(figure: Figure) -> "Image":
        svg = base64.b64encode(render(figure, "svg", for_page=True)).decode()
        width, height = (round(inches * _PIXELS_AN_INCH) for inches in figure.get_size_inches())
        return Image(f"data:image/svg+xml;base64,{svg}", width, height)


class Picture(NamedTuple):
    name: str
    title: str
    caption: str
    wide: Image
    narrow: Image | None

    @staticmethod
    def of(chart: Chart, wide: Figure) -> "Picture":
        narrow = Image.of(chart.draw(NARROW)) if chart.narrows else None
        return Picture(chart.name, chart.title, chart.caption, Image.of(wide), narrow)


def page(
    subject: Subject, opening: Opening, contents: Mapping[Section, Sequence[Picture | Sheet]], title: str, preface: str
) -> str:
    script = "".join(html.asset(f"{name}.js") for name in _SCRIPTS)
    style = html.colour_variables() + "".join(html.asset(f"{name}.css") for name in _STYLES)
    index, chunks = payload(subject.episodes)
    return html.template(html.asset("page.html")).render(
        title=title,
        preface=preface,
        facts=opening.facts,
        findings=_split_at_names(opening.findings, subject),
        cautions=opening.cautions,
        contents={section: items for section, items in contents.items() if items},
        index=index,
        chunks=map(Markup, chunks),
        policy=Markup(html.policy(script, style)),
        script=Markup(script),
        style=Markup(style),
        version=misstep.__version__,
    )


def _split_at_names(lines: Sequence[str], subject: Subject) -> list[list[str]]:
    """Every second piece of a line is a name. "A random legal move" does not name the agent `random`."""
    rows = [*subject.played.every.examples(), *subject.probed.every.examples()]
    names = {str(row[field]) for row in rows for field in ("condition", "agent") if row.get(field)}
    any_name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return [re.split(rf"(?<!\S)(?<! a )({any_name})(?=[,.:]?(?:\s|$))", line) for line in lines]
