"""Writes the report on diagnosed logs: its page, its tables and its figure."""

from functools import partial

from misstep.reporting import colours
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.log_report.notes import OUTCOME_LABELS
from misstep.reporting.log_report.overview import CAUSES_CAPTION, Overview
from misstep.reporting.log_report.page import PackedEpisode, episode_key, write_page
from misstep.reporting.output import ReportOutput, Written
from misstep.reporting.sentences.logs import CAUSE_LABELS
from misstep.runs.progress import show_progress

_COLOURS = {
    "never_found": colours.BLUE,
    "not_used": colours.VERMILION,
    "not_met": colours.ORANGE,
    "unwanted_action": colours.PURPLE,
    "all_met": colours.GREEN,
    None: colours.MAP["unknown"],
}


def write_log_report(overview: Overview, output: ReportOutput) -> Written:
    """Writes what `output` asks for. Only the episodes that came from run files can be opened in the page."""
    written, tables = Written(), overview.tables
    if output.page:
        packed = {}
        with show_progress(len(overview.stored), 0, visible=output.progress) as bar:
            bar.status("Writing the page.")
            for episode in overview.stored:
                packed[episode_key(episode.row)] = PackedEpisode.of(episode.diagnosed())
                bar.advance()
        write_page(overview, packed, output.page, output.title, output.preface)
        written.append(output.page)
    if output.tables:
        for table in tables:
            written.write_table(output.tables, table, {"aggregate": overview.aggregate})
    if output.figures and overview.rows:
        parts = style.row_parts([overview.name(one.condition) for one in overview.counts])
        charts = list(style.charts("causes", "Causes", parts, CAUSES_CAPTION, partial(_draw_causes, overview)))
        with style.styled():
            for chart in charts:
                written.write_figure(output.figures, chart.name, chart.draw())
        written.write_captions(output.figures, {chart.name: chart.caption for chart in charts})
    shown = (table for table in tables if table.name != "misses")
    written.screen = [*overview.splits, *overview.findings, *overview.cautions, *shown]
    return written


def _draw_causes(overview: Overview, rows: style.RowLabels) -> PanelFigure:
    """Draws each agent's episodes by diagnosis, with a panel for each outcome."""
    figure, panels = style.row_panels(rows, len(overview.outcomes), 0.8)
    longest = max(getattr(one, outcome).total() for one in overview.counts for outcome in overview.outcomes)
    looks = {cause: {"facecolor": _COLOURS[cause]} for cause in overview.causes}
    for axes, outcome in zip(panels, overview.outcomes, strict=True):
        counts = [getattr(one, outcome) for one in overview.counts if overview.name(one.condition) in rows]
        marks.stacked_bars(axes, (([own[cause] for own in counts], look) for cause, look in looks.items()))
        axes.set(title=OUTCOME_LABELS[outcome], xlabel="episodes", xlim=(0, longest))
        style.as_number(axes.xaxis)
    style.add_legend(figure, marks.bar_keys({CAUSE_LABELS[cause]: look for cause, look in looks.items()}))
    return figure
