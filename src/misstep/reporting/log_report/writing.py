"""Writes the report of logged episodes that run files hold: its page, its figure and its tables."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.patches import Patch

from misstep.analysis.table import Row
from misstep.core.logged_episode import UnreadEpisode
from misstep.reporting import colours
from misstep.reporting.figures import style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, Lot, add_legend, as_number, lots
from misstep.reporting.log_report.notes import OUTCOME_LABELS
from misstep.reporting.log_report.overview import Overview
from misstep.reporting.log_report.page import PackedEpisode, episode_key, write_page
from misstep.reporting.map_report.writing import Written, write_file
from misstep.reporting.sentences.logs import CAUSE_LABELS
from misstep.reporting.table_formats import as_csv, as_latex, as_markdown, markdown_text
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


_COLOURS = {
    "never_found": colours.BLUE,
    "not_used": colours.VERMILION,
    "not_met": colours.ORANGE,
    "unwanted_action": colours.PURPLE,
    "all_met": colours.GREEN,
    None: colours.MAP["unknown"],
}
_CAPTION = "Episodes by diagnosis. Successes are read in the same way as failures, as a control."


def cause_charts(overview: Overview) -> Iterator[Chart]:
    for lot in lots([overview.name(one.condition) for one in overview.counts]):
        yield Chart(f"causes{lot.suffix}", "Causes", _CAPTION, partial(_draw, overview, lot))


def _draw(overview: Overview, lot: Lot) -> PanelFigure:
    figure, panels = lot.panels(len(overview.outcomes), 0.8)
    longest = max(getattr(one, outcome).total() for one in overview.counts for outcome in overview.outcomes)
    for axes, outcome in zip(panels, overview.outcomes, strict=True):
        axes.set_title(OUTCOME_LABELS[outcome])
        axes.set_xlabel("episodes")
        axes.set_xlim(0, longest)
        as_number(axes.xaxis)
        for row, one in enumerate(lot.pick(overview.counts)):
            start = 0
            for cause in overview.causes:
                size = getattr(one, outcome)[cause]
                axes.barh(row, size, left=start, height=0.62, color=_COLOURS[cause], edgecolor="white", linewidth=0.5)
                start += size
    keys = [Patch(color=_COLOURS[cause]) for cause in overview.causes]
    add_legend(figure, keys, [CAUSE_LABELS[cause] for cause in overview.causes])
    return figure
