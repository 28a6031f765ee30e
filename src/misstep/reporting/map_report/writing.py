"""The report's sections, and what stands in each."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from misstep.analysis.metrics import METRICS
from misstep.io.text import listed
from misstep.io.writing import replacing
from misstep.reporting.figures import style
from misstep.reporting.figures.style import Chart
from misstep.reporting.map_report import bar_charts, curve_charts, differences, factor_charts, scatter_charts, tables
from misstep.reporting.map_report.opening import Opening
from misstep.reporting.map_report.page import Picture, page
from misstep.reporting.map_report.subject import Subject
from misstep.reporting.map_report.terms import all_terms, terms_in, with_meanings
from misstep.reporting.replays.payload import payload
from misstep.reporting.table import Block, Measure, ResultTable, notebook_html
from misstep.reporting.table_formats import as_csv, as_latex, as_markdown, markdown_text
from misstep.runs.progress import show_progress

Maker = Callable[[Subject], Iterable[Chart | ResultTable]]


class Section(NamedTuple):
    anchor: str
    heading: str
    makers: tuple[Maker, ...]


_HELP = Section("help", "Assisted runs", (tables.assists, bar_charts.assists))
_ANSWER = Section("answer", "Effects", (factor_charts.asked, differences.effects))
_RESULTS = Section("results", "Results", (tables.summary, tables.left_out, bar_charts.overview, bar_charts.failures))
_SKILLS = Section("skills", "Skills", (bar_charts.episode_lapses, bar_charts.wasted_steps))
_PROBES = Section(
    "probes",
    "Probes",
    (
        tables.probe_ranks,
        curve_charts.lapses,
        curve_charts.lapse_by_age,
        curve_charts.lapse_by_length,
        differences.on_probes,
    ),
)
_ERRORS = Section(
    "errors", "Errors", (scatter_charts.links, tables.refusals, bar_charts.forced_errors, curve_charts.behaviour)
)
_FACTORS = Section(
    "factors", "Worlds and options", (factor_charts.by_factor, factor_charts.heat_maps, factor_charts.by_setting)
)
_BUDGET = Section("budget", "Steps and cost", (curve_charts.budgets, scatter_charts.cost))
_TABLES = Section("tables", "More tables", (tables.details, differences.others, tables.repeats))


def sections(subject: Subject) -> Iterator[Section]:
    """The first two are empty unless the run asked about help, a factor or a baseline. Then they hold its answer."""
    for section in (_HELP, _ANSWER, _RESULTS, _SKILLS, _PROBES, _ERRORS, _FACTORS, _BUDGET, _TABLES):
        if subject.probed.compared if section is _PROBES else subject.compared:
            yield section


_MOST_NAMED = 4
_IN_A_NOTEBOOK = ("help", "answer", "results", "probes")
_STEPS_A_FIGURE = 5000  # replaying this many steps takes about as long as drawing a figure


class Written(list[Path]):
    """The paths that a report wrote. A notebook shows its findings and its main tables as well."""

    screen: Sequence[Block] = ()

    def _repr_html_(self) -> str | None:
        return notebook_html([*self.screen, f"Wrote {listed(self, _MOST_NAMED)}."]) if self.screen else None


def write_file(path: Path, content: str | bytes) -> Path:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_report(
    subject: Subject,
    out: Path | None,
    figures: Path | None,
    tables: Path | None,
    title: str,
    preface: str,
    progress: bool = True,
) -> Written:
    written, terms, captions = Written(), all_terms(subject.words), []
    with show_progress(100, 0, progress) as bar, style.styled():
        bar.status("Working out the figures and tables")
        opening = Opening.of(subject)
        items = [(section, item) for section in sections(subject) for make in section.makers for item in make(subject)]
        work = _STEPS_A_FIGURE * sum(isinstance(item, style.Chart) for _, item in items)
        work += sum(one.row["steps"] for one in subject.episodes) if out else 0
        done = 0

        def advance(steps: int) -> None:
            nonlocal done
            done += steps
            bar.advance(100 * done // max(1, work) - bar.new)

        contents: dict[Section, list[Picture | ResultTable]] = {}
        for section, item in items:
            if isinstance(item, ResultTable):
                contents.setdefault(section, []).append(item)
                if tables:
                    alone = item._replace(caption=with_meanings(item.caption, item.title, terms))
                    written += _write_sheet(subject, alone, tables)
            elif out or figures:
                bar.status(f"Drawing {item.name}")
                figure = item.draw()
                if figures:
                    captions.append(
                        f"## {item.name}\n\n{markdown_text(with_meanings(item.caption, item.title, terms))}\n"
                    )
                    for kind in style.FORMATS:
                        written.append(write_file(figures / f"{item.name}.{kind}", style.render(figure, kind)))
                if out:
                    contents.setdefault(section, []).append(Picture.of(item, figure))
                advance(_STEPS_A_FIGURE)
        if figures and captions:
            meanings = (f"- {markdown_text(term.meaning)}\n" for term in terms_in(" ".join(captions), terms))
            captions.append(f"## Terms\n\n{''.join(meanings)}")
            written.append(write_file(figures / "captions.md", "\n".join(captions)))
        if out:
            bar.status("Replaying the episodes")
            replays = payload(subject.episodes, advance)
            written.insert(0, write_file(out, page(subject, opening, contents, replays, title, preface)))
    sheets = (item for section, item in items if section.anchor in _IN_A_NOTEBOOK and isinstance(item, ResultTable))
    written.screen = list(_screen(opening, sheets))
    return written


def _screen(opening: Opening, sheets: Iterable[ResultTable]) -> Iterator[Block]:
    yield opening.what_was_run
    yield from opening.findings
    yield from (f"Warning: {caution}" for caution in opening.cautions)
    for sheet in sheets:
        yield from (sheet, f"{sheet.title}. {sheet.caption}")


def _write_sheet(subject: Subject, sheet: ResultTable, folder: Path) -> Iterator[Path]:
    of_probes = sheet.name.startswith("probe")
    pooled = all(METRICS[entry.metric].pooled for row in sheet.rows for entry in row if isinstance(entry, Measure))
    aggregate = "pooled" if pooled or of_probes else subject.aggregate
    method = {"aggregate": aggregate} | ({} if of_probes else {"rules": subject.compared.rules})
    for suffix, text in (("csv", as_csv(sheet, method)), ("md", as_markdown(sheet)), ("tex", as_latex(sheet))):
        yield write_file(folder / f"{sheet.name}.{suffix}", text)
