"""The sections of a report on episodes with a map, and the functions that write its page and its files."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from misstep.analysis.metrics import METRICS
from misstep.reporting import html
from misstep.reporting.figures import style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, render
from misstep.reporting.map_report import bar_charts, curve_charts, factor_charts, scatter_charts, tables
from misstep.reporting.map_report.opening import Introduction
from misstep.reporting.map_report.subject import Subject
from misstep.reporting.map_report.terms import Term, all_terms, terms_in, with_meanings
from misstep.reporting.output import ReportOutput, Written
from misstep.reporting.replays.payload import payload
from misstep.reporting.sentences.cautions import not_read
from misstep.reporting.table import Measure, ResultTable
from misstep.runs.progress import show_progress

_IN_A_NOTEBOOK = ("help", "answer", "results", "probes")

Item = Chart | ResultTable
# Each section's anchor and heading, with the functions that make its tables and charts. A function yields nothing if
# the rows have no data for it, and a section with nothing in it is left out. So the first two appear only if the run
# asked about help, a factor or a baseline.
_SECTIONS: dict[tuple[str, str], list[Callable[[Subject], Iterable[Item]]]] = {
    ("help", "Assisted runs"): [tables.assists, bar_charts.assists],
    ("answer", "Effects"): [factor_charts.asked, tables.effects],
    ("results", "Results"): [tables.summary, tables.left_out, bar_charts.overview, bar_charts.failures],
    ("skills", "Skills"): [bar_charts.episode_lapses, bar_charts.wasted_steps],
    ("probes", "Probes"): [
        tables.probe_ranks,
        bar_charts.probe_lapses,
        curve_charts.lapse_by_age,
        curve_charts.lapse_by_length,
        tables.probe_differences,
    ],
    ("errors", "Errors"): [scatter_charts.links, tables.refusals, bar_charts.forced_errors, curve_charts.behaviour],
    ("factors", "Worlds and options"): [factor_charts.others],
    ("budget", "Steps and cost"): [curve_charts.budgets, scatter_charts.cost],
    ("tables", "More tables"): [tables.details, tables.other_differences, tables.repeats],
}
_SCRIPTS = ("data", "paint", "map", "timeline", "tasks", "dialogue", "pane", "snapshot", "list", "replay")
_IN_A_REPLAY = ("error", "wasted", "target", "stale score")
_PIXELS_A_POINT = 1.9


def items_of(subject: Subject) -> Iterator[tuple[tuple[str, str], Item]]:
    """Every table and chart of the report, in order, each with its section's anchor and heading."""
    for section, makers in _SECTIONS.items():
        if subject.probed.compared if section[0] == "probes" else subject.compared:
            yield from ((section, item) for make in makers for item in make(subject))


def write_map_report(subject: Subject, output: ReportOutput) -> Written:
    """Makes each table and figure once, and writes it to the page and to the folders that `output` names."""
    written, terms, captions = Written(), all_terms(subject.words), {}
    with show_progress(1, 0, output.progress) as bar:
        bar.status("Working out the figures and tables")
        opening, items = Introduction(subject), list(items_of(subject))
    contents: dict[tuple[str, str], list[Picture | ResultTable]] = {}
    with show_progress(len(items), 0, output.progress) as bar, style.styled():
        for section, item in items:
            caption = with_meanings(item.caption, item.title, terms)
            if isinstance(item, ResultTable):
                contents.setdefault(section, []).append(item)
                if output.tables:
                    written.write_table(output.tables, item._replace(caption=caption), _method(subject, item))
            elif output.page or output.figures:
                bar.status(f"Drawing {item.name}")
                figure, captions[item.name] = item.draw(), caption
                if output.figures:
                    written.write_figure(output.figures, item.name, figure)
                if output.page:
                    contents.setdefault(section, []).append(Picture.of(item, figure))
            bar.advance()
    if output.figures and captions:
        used = terms_in(" ".join([*captions, *captions.values()]), terms)
        written.write_captions(output.figures, captions, [term.meaning for term in used])
    if output.page:
        with show_progress(len(subject.episodes), 0, output.progress) as bar:
            bar.status("Replaying the episodes")
            replays = payload(subject.episodes, bar.advance)
        write_page(output.page, subject, opening=opening, contents=contents, **replays, **output._asdict())
        written.insert(0, output.page)
    cautions = [*not_read(subject.unread), *opening.cautions]
    written.screen = [opening.what_was_run, *opening.findings, *(f"Warning: {caution}" for caution in cautions)]
    for (anchor, _), item in items:
        if anchor in _IN_A_NOTEBOOK and isinstance(item, ResultTable):
            written.screen += [item, f"{item.title}. {item.caption}"]
    return written


def _method(subject: Subject, table: ResultTable) -> dict[str, Any]:
    """The columns that state the method in a CSV file, which has no caption."""
    if table.name.startswith("probe"):
        return {"aggregate": "pooled"}
    pooled = all(METRICS[entry.metric].pooled for row in table.rows for entry in row if isinstance(entry, Measure))
    return {"aggregate": "pooled" if pooled else subject.aggregate, "rules": subject.compared.rules}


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
