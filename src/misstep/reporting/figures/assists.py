"""What each kind of help buys."""

from collections.abc import Iterator, Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from misstep.analysis.bottleneck import Bottleneck
from misstep.analysis.differences import Difference
from misstep.analysis.metrics import METRICS
from misstep.reporting.captions import estimates_note
from misstep.reporting.colours import BLUE, INK, MUTED, PURPLE, VERMILION
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, Lot
from misstep.reporting.subject import Subject

_HELPS = {
    "explore": ("help with exploring", BLUE, "o"),
    "exploit": ("help with exploiting", VERMILION, "s"),
    "both": ("help with both", PURPLE, "D"),
}


def assists(subject: Subject) -> Iterator[Chart]:
    for lot in style.lots([one.name for one in subject.assisted], 0.5):
        part = lot.pick(subject.assisted)
        drawn = [(f"{one.name} ({given.assist})", given.taken_over) for one in part for given in one.helps]
        caption = (
            "Gains are paired on the same worlds. Read each beside the share of moves that the help took over. No help "
            "is given while the agent could either explore or do a ready task, so the gap between help with both and "
            "frontier is what those choices cost. " + estimates_note(subject, drawn, subject.compared)
        )
        yield Chart(f"assists{lot.suffix}", "What each kind of help buys", caption, partial(_assists, lot, part))


def _assists(lot: Lot, part: Sequence[Bottleneck]) -> PanelFigure:
    figure, panels = lot.panels(3, 0.8)
    gains, shares, gaps = panels
    for row, one in enumerate(part):
        for given in one.helps:
            _, colour, marker = _HELPS[given.assist]
            y = row + 0.26 * (list(_HELPS).index(given.assist) - 1)
            _difference(gains, y, given.gain, colour, marker)
            if (taken := given.taken_over).value is not None:
                shares.barh(y, taken.value, 0.2, color=colour, alpha=0.8)
                marks.whiskers(shares, {y: taken})
                marks.write_value(shares, y, f"{taken.value:.0%}")
        if one.remaining:
            _difference(gaps, row, one.remaining, INK, "o")
    for axes, title in zip(panels, ("Success bought", "Moves taken over", "Gap to frontier"), strict=True):
        axes.set_title(title)
    for axes, label in ((gains, "Points over no help"), (gaps, "Points, with both")):
        axes.axvline(0, color=MUTED, linewidth=0.8)
        axes.set_xlabel(label)
        axes.spines["left"].set_visible(False)
        style.as_number(axes.xaxis)
    marks.make_room_for_values(gains)
    marks.scale_x(shares, "success")
    used = [_HELPS[name] for name in _HELPS if any(given.assist == name for one in part for given in one.helps)]
    keys = [Line2D([], [], color=colour, marker=marker, linewidth=0.9) for _, colour, marker in used]
    style.add_legend(figure, keys, [text for text, _, _ in used])
    return figure


def _difference(axes: Axes, y: float, gap: Difference, colour: str, marker: str) -> None:
    if gap.difference is not None:
        axes.plot([100 * (gap.low or 0), 100 * (gap.high or 0)], [y, y], color=colour, linewidth=0.9)
        axes.plot(100 * gap.difference, y, color=colour, marker=marker)
        marks.write_value(axes, y, METRICS["success"].show(gap.difference, difference=True))
