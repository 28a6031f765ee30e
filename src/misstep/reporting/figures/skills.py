"""Which skill each condition lacks, how many steps it wastes, and whether it explores or exploits first."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain

from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from misstep.analysis.metrics import EPISODE_LAPSES, STYLE, WASTE
from misstep.analysis.table import Table
from misstep.reporting import captions
from misstep.reporting.colours import BLUE, INK, KINDS, PURPLE, VERMILION
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, Lot
from misstep.reporting.subject import Subject

_WASTED_ON = {"wasted while exploring": (BLUE, ""), "wasted while exploiting": (VERMILION, "////")}
_NEITHER = "#b6bec9"


def episode_lapses(subject: Subject) -> Iterator[Chart]:
    if not subject.known(EPISODE_LAPSES):
        return
    for lot in style.lots(list(subject.groups)):
        note = captions.figure_note(subject, lot.pick(subject.groups), EPISODE_LAPSES)
        caption = f"{captions.EPISODE_LAPSE} {captions.CUT} {note}"
        draw = partial(lapse_bars, subject, subject.groups, EPISODE_LAPSES, lot)
        yield Chart(f"episode-lapses{lot.suffix}", "Lapses in each skill", caption, draw)


def lapse_bars(subject: Subject, groups: Mapping[str, Table], lapses: Sequence[str], lot: Lot) -> PanelFigure:
    figure, panels = lot.panels(3)
    found = [[subject.estimate(groups[name], metric) for name in lot.pick(lot.names)] for metric in lapses]
    for axes, estimates, colour in zip(panels, found, KINDS.values(), strict=True):
        marks.bars(axes, estimates, colour)
    marks.scale_lapses(panels, chain(*found))
    style.add_legend(figure, [style.reference_key()], ["chance"])
    return figure


def wasted_steps(subject: Subject) -> Iterator[Chart]:
    if not subject.known(WASTE):
        return
    metrics = [WASTE[0], *subject.known([STYLE])]
    title = "Wasted steps, and style" if STYLE in metrics else "Wasted steps"
    for lot in style.lots(list(subject.groups)):
        note = captions.figure_note(subject, lot.pick(subject.groups), metrics)
        caption = f"The share of steps that were wasted, by what the agent was doing. {note}"
        yield Chart(f"wasted-steps{lot.suffix}", title, caption, partial(_wasted_steps, subject, lot, metrics))


def _wasted_steps(subject: Subject, lot: Lot, metrics: Sequence[str]) -> PanelFigure:
    tables = lot.pick(subject.groups.values())
    figure, panels = lot.panels(len(metrics))
    for axes, metric, colour in zip(panels, metrics, (_NEITHER, PURPLE), strict=False):
        marks.bars(axes, [subject.estimate(rows, metric) for rows in tables], colour)
        marks.scale_x(axes, metric)
    # The two parts lie over the whole, and what still shows of it is in neither.
    left = [0.0] * len(tables)
    for metric, (colour, hatch) in zip(WASTE[1:], _WASTED_ON.values(), strict=True):
        shares = [subject.estimate(rows, metric).value or 0 for rows in tables]
        panels[0].barh(range(len(tables)), shares, 0.62, left, color=colour, hatch=hatch, edgecolor="white", lw=0)
        left = shares
    keys = [Patch(facecolor=colour, hatch=hatch, edgecolor="white") for colour, hatch in _WASTED_ON.values()]
    style.add_legend(
        figure,
        [*keys, Patch(facecolor=_NEITHER), Line2D([], [], color=INK, linewidth=0.9)],
        [*_WASTED_ON, "wasted at the end, when it could do either", "95% interval"],
    )
    return figure
