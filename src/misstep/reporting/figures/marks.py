"""Estimates as bars, dots and bands."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import offset_copy

from misstep.analysis.curves import Point
from misstep.analysis.metrics import METRICS
from misstep.analysis.summary import Estimate
from misstep.reporting.colours import INK, MUTED
from misstep.reporting.figures.style import as_number, as_percent, look, title_of

DASHED: dict[str, Any] = {"color": MUTED, "linestyle": (0, (3, 2)), "linewidth": 0.9}


def bars(axes: Axes, estimates: Sequence[Estimate], colour: str) -> None:
    """A bar for each row, with its interval, and its value in a column at the left."""
    axes.barh(range(len(estimates)), [one.value or 0 for one in estimates], 0.62, color=colour, alpha=0.85, linewidth=0)
    annotate_rows(axes, estimates)


def annotate_rows(axes: Axes, estimates: Sequence[Estimate]) -> None:
    """The panel's title, each row's interval, and its value in a column at the left."""
    axes.set_title(title_of(estimates[0].metric))
    whiskers(axes, dict(enumerate(estimates)))
    make_room_for_values(axes)
    for row, one in enumerate(estimates):
        write_value(axes, row, METRICS[one.metric].show(one.value))


def whiskers(axes: Axes, estimates: Mapping[Any, Estimate], colour: str = INK) -> None:
    """The interval of the estimate at each height."""
    known = [(row, one.low, one.high) for row, one in estimates.items() if one.low is not None]
    if known:
        axes.hlines(*zip(*known, strict=True), color=colour, linewidth=0.9)


def write_value(axes: Axes, row: float, text: str) -> None:
    place = offset_copy(axes.get_yaxis_transform(), cast(Figure, axes.figure), x=-4, units="points")
    axes.text(0, row, text, transform=place, ha="right", va="center_baseline", size=7.5)


def make_room_for_values(axes: Axes) -> None:
    """Moves the rows' names clear of the values."""
    axes.tick_params(axis="y", pad=40)


def dots(axes: Axes, estimates: Mapping[float, Estimate], looks: Mapping[str, Any]) -> None:
    """The estimate at each height. The interval of one cluster would be the whole range, and is left out."""
    if known := {row: one for row, one in estimates.items() if one.value is not None}:
        whiskers(axes, {row: one for row, one in known.items() if one.clusters > 1}, looks["color"])
        values = [one.value or 0 for one in known.values()]
        axes.plot(values, list(known), linestyle="none", clip_on=False, zorder=3, **looks)


def line(axes: Axes, points: Sequence[Point], series: int, *, band: bool, every: int = 1) -> None:
    """Series take turns with their markers, so that one that lies under another still shows."""
    if not points:
        return
    xs, values = [point.x for point in points], [point.value for point in points]
    marked = (series % every, every) if len(points) > every else 1
    axes.plot(xs, values, markersize=3.6, markevery=marked, clip_on=False, zorder=3, **look(series))
    if band:
        lows, highs = [point.low or 0 for point in points], [point.high or 0 for point in points]
        axes.fill_between(xs, lows, highs, color=look(series)["color"], alpha=0.1, linewidth=0)


def say_if_empty(axes: Axes) -> None:
    """Call it before drawing any line that is not data."""
    if not axes.lines:
        axes.text(0.5, 0.5, "too few such steps", transform=axes.transAxes, ha="center", va="center", color=MUTED)


def scale_lapses(panels: Sequence[Axes], estimates: Iterable[Estimate]) -> None:
    """One scale, with chance marked. A wide interval runs off its edge, or it would squeeze all the values."""
    most = max((one.value or 0 for one in estimates), default=0)
    for axes in panels:
        axes.axvline(1, **DASHED)
        axes.set_xlim(0, 1.25 * max(1, most))
        as_number(axes.xaxis, 3)


def scale_x(axes: Axes, metric: str) -> None:
    if METRICS[metric].kind == "share":
        axes.set_xlim(0, 1.02)
        as_percent(axes.xaxis, (0, 0.5, 1))
    else:
        axes.set_xlim(min(0, axes.dataLim.x0), max(0.1, axes.get_xlim()[1]))
        as_number(axes.xaxis, 3)
