"""Writes the report of logged episodes that run files hold: its page, its figure and its tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from misstep.analysis.table import Row
from misstep.core.logged_episode import UnreadEpisode
from misstep.reporting.figures import style
from misstep.reporting.logs.figure import cause_charts
from misstep.reporting.logs.overview import Overview
from misstep.reporting.logs.page import PackedEpisode, episode_key, write_page
from misstep.reporting.table_formats import as_csv, as_latex, as_markdown, markdown_text
from misstep.reporting.writing import Written, write_file
from misstep.runs.progress import show_progress
from misstep.store.reader import StoredEpisode


def write_log_report(
    rows: Sequence[Row],
    stored: Sequence[StoredEpisode],
    unread: Sequence[UnreadEpisode],
    *,
    out: Path | None,
    figures: Path | None,
    tables: Path | None,
    title: str,
    preface: str = "",
    by: Sequence[str] = ("condition",),
    baseline: Any = None,
    aggregate: str = "mean",
    progress: bool = True,
) -> Written:
    """`stored` holds the episodes behind those of the `rows` that came from run files. Only those can be opened."""
    overview, written = Overview(rows, unread, by, baseline, aggregate), Written()
    sheets = overview.sheets
    if out:
        packed = {}
        with show_progress(len(stored), 0, visible=progress) as bar:
            bar.status("Writing the page.")
            for episode in stored:
                packed[episode_key(episode.row)] = PackedEpisode.of(episode.diagnosed())
                bar.advance()
        write_page(overview, packed, out, title, preface)
        written.append(out)
    if tables:
        for sheet in sheets:
            texts = {"csv": as_csv(sheet, {"aggregate": aggregate}), "md": as_markdown(sheet), "tex": as_latex(sheet)}
            written += [write_file(tables / f"{sheet.name}.{suffix}", text) for suffix, text in texts.items()]
    if figures and overview.rows:
        written += _write_figures(overview, figures)
    shown = (sheet for sheet in sheets if sheet.name != "misses")
    written.screen = [*overview.splits, *overview.findings, *overview.cautions, *shown]
    return written


def _write_figures(overview: Overview, folder: Path) -> list[Path]:
    paths, captions = [], []
    with style.styled():
        for chart in cause_charts(overview):
            figure = chart.draw()
            paths += [write_file(folder / f"{chart.name}.{kind}", style.render(figure, kind)) for kind in style.FORMATS]
            captions.append(f"## {chart.name}\n\n{markdown_text(chart.caption)}\n")
    return [*paths, write_file(folder / "captions.md", "\n".join(captions))]
