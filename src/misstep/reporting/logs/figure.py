"""The causes as a figure for a paper: each agent's failures beside its successes."""

from collections.abc import Iterator
from functools import partial

from matplotlib.patches import Patch

from misstep.reporting import colours
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, Lot, add_legend, as_number, lots
from misstep.reporting.logs.notes import OUTCOME_LABELS
from misstep.reporting.logs.overview import Overview
from misstep.reporting.sentences.logs import CAUSE_LABELS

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
