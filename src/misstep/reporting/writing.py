"""Makes each figure and table once, and sends it to the page and to files."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from misstep.analysis.metrics import METRICS
from misstep.analysis.words import listed
from misstep.io.writing import replacing
from misstep.reporting.figures import style
from misstep.reporting.opening import Opening
from misstep.reporting.outline import Section, sections
from misstep.reporting.page import Picture, page
from misstep.reporting.payload import payload
from misstep.reporting.subject import Subject
from misstep.reporting.table import Block, Measure, ResultTable, notebook_html
from misstep.reporting.table_formats import as_csv, as_latex, as_markdown, markdown_text
from misstep.reporting.terms import all_terms, terms_in, with_meanings
from misstep.runs.progress import show_progress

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
