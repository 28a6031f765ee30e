"""The sections of a report on episodes with a map, and the function that writes the report."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from misstep.analysis.metrics import METRICS
from misstep.reporting.figures import style
from misstep.reporting.figures.style import Chart
from misstep.reporting.map_report import bar_charts, curve_charts, differences, factor_charts, scatter_charts, tables
from misstep.reporting.map_report.opening import Introduction
from misstep.reporting.map_report.page import Picture, write_page
from misstep.reporting.map_report.subject import Subject
from misstep.reporting.map_report.terms import all_terms, terms_in, with_meanings
from misstep.reporting.output import ReportOutput, Written
from misstep.reporting.replays.payload import payload
from misstep.reporting.sentences.cautions import not_read
from misstep.reporting.table import Measure, ResultTable
from misstep.runs.progress import show_progress

_IN_A_NOTEBOOK = ("help", "answer", "results", "probes")
_STEPS_A_FIGURE = 5000  # for the progress bar: replaying this many steps takes about as long as drawing a figure

Item = Chart | ResultTable
# Each section's anchor and heading, with the functions that make its tables and charts. A function yields nothing if
# the rows have no data for it, and a section with nothing in it is left out. So the first two appear only if the run
# asked about help, a factor or a baseline.
_SECTIONS: dict[tuple[str, str], list[Callable[[Subject], Iterable[Item]]]] = {
    ("help", "Assisted runs"): [tables.assists, bar_charts.assists],
    ("answer", "Effects"): [factor_charts.asked, differences.effects],
    ("results", "Results"): [tables.summary, tables.left_out, bar_charts.overview, bar_charts.failures],
    ("skills", "Skills"): [bar_charts.episode_lapses, bar_charts.wasted_steps],
    ("probes", "Probes"): [
        tables.probe_ranks,
        bar_charts.probe_lapses,
        curve_charts.lapse_by_age,
        curve_charts.lapse_by_length,
        differences.on_probes,
    ],
    ("errors", "Errors"): [scatter_charts.links, tables.refusals, bar_charts.forced_errors, curve_charts.behaviour],
    ("factors", "Worlds and options"): [factor_charts.others],
    ("budget", "Steps and cost"): [curve_charts.budgets, scatter_charts.cost],
    ("tables", "More tables"): [tables.details, differences.others, tables.repeats],
}


def items_of(subject: Subject) -> Iterator[tuple[tuple[str, str], Item]]:
    """Every table and chart of the report, in order, each with its section's anchor and heading."""
    for section, makers in _SECTIONS.items():
        if subject.probed.compared if section[0] == "probes" else subject.compared:
            yield from ((section, item) for make in makers for item in make(subject))


def write_map_report(subject: Subject, output: ReportOutput) -> Written:
    """Makes each table and figure once, and writes it to the page and to the folders that `output` names."""
    written, terms, captions = Written(), all_terms(subject.words), {}
    with show_progress(100, 0, output.progress) as bar, style.styled():
        bar.status("Working out the figures and tables")
        opening, items = Introduction.of(subject), list(items_of(subject))
        work = _STEPS_A_FIGURE * sum(isinstance(item, Chart) for _, item in items)
        work += sum(one.row["steps"] for one in subject.episodes) if output.page else 0
        done = 0

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            bar.advance(100 * done // max(1, work) - bar.new)

        contents: dict[tuple[str, str], list[Picture | ResultTable]] = {}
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
                advance(_STEPS_A_FIGURE)
        if output.figures and captions:
            used = terms_in(" ".join([*captions, *captions.values()]), terms)
            written.write_captions(output.figures, captions, [term.meaning for term in used])
        if output.page:
            bar.status("Replaying the episodes")
            replays = payload(subject.episodes, advance)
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
