"""Draws estimates as bars, dots and lines, with their intervals."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy

from misstep.analysis.curves import Point
from misstep.analysis.metrics import METRICS
from misstep.analysis.summary import Estimate
from misstep.reporting.colours import INK, MUTED
from misstep.reporting.figures.style import as_number, as_percent, look, title_of

DASHED: dict[str, Any] = {"color": MUTED, "linestyle": (0, (3, 2)), "linewidth": 0.9}
_NOTE = {"color": MUTED, "bbox": {"facecolor": "white", "linewidth": 0, "pad": 1}}
VALUE_COLUMN = 40  # the room for values between the rows' names and a panel, in points
# Symbols for legends. A legend copies them, so all figures can share them.
DASHED_KEY, INTERVAL_KEY = Line2D([], [], **DASHED), Line2D([], [], color=INK, linewidth=0.9)


def bars(axes: Axes, estimates: Sequence[Estimate], colour: str) -> None:
    """Draws a bar in each row, with its interval, and writes its value in a column at the left."""
    axes.barh(range(len(estimates)), [one.value or 0 for one in estimates], 0.62, color=colour, alpha=0.85, linewidth=0)
    annotate_rows(axes, estimates)


def stacked_bars(axes: Axes, parts: Iterable[tuple[Sequence[float], Mapping[str, Any]]]) -> None:
    """Draws a bar in each row, made of parts. A part has its length in each row, and its Matplotlib style."""
    left: Any = 0
    for lengths, part_look in parts:
        left = left + np.array(lengths, dtype=float)
        if (rows := np.flatnonzero(lengths)).size:
            widths = np.take(lengths, rows)
            axes.barh(rows, widths, 0.62, left[rows] - widths, edgecolor="white", linewidth=0, **part_look)


def bar_keys(looks: Mapping[str, Mapping[str, Any]]) -> list[tuple[str, Patch]]:
    """The legend's entries for the parts of stacked bars, from each part's name and style."""
    return [(name, Patch(edgecolor="white", **part_look)) for name, part_look in looks.items()]


def annotate_rows(axes: Axes, estimates: Sequence[Estimate]) -> None:
    """Adds the panel's title and each row's interval, and writes each value in a column at the left."""
    axes.set_title(title_of(estimates[0].metric))
    whiskers(axes, dict(enumerate(estimates)))
    axes.tick_params(axis="y", pad=VALUE_COLUMN)
    for row, one in enumerate(estimates):
        write_value(axes, row, METRICS[one.metric].show(one.value))


def whiskers(axes: Axes, estimates: Mapping[Any, Estimate], colour: str = INK) -> None:
    """Draws each estimate's interval as a horizontal line, at the height that is its key."""
    known = [(row, one.low, one.high) for row, one in estimates.items() if one.low is not None]
    if known:
        axes.hlines(*zip(*known, strict=True), color=colour, linewidth=0.9)


def write_value(axes: Axes, row: float, text: str) -> None:
    place = offset_copy(axes.get_yaxis_transform(), cast(Figure, axes.figure), x=-4, units="points")
    axes.text(0, row, text, transform=place, ha="right", va="center_baseline", size=7.5)


def dots(axes: Axes, estimates: Mapping[float, Estimate], looks: Mapping[str, Any]) -> None:
    """Draws each estimate as a dot. One that rests on one cluster gets no interval, which would span everything."""
    if known := {row: one for row, one in estimates.items() if one.value is not None}:
        whiskers(axes, {row: one for row, one in known.items() if one.clusters > 1}, looks["color"])
        values = [one.value or 0 for one in known.values()]
        axes.plot(values, list(known), linestyle="none", clip_on=False, zorder=3, **looks)


def line(axes: Axes, points: Sequence[Point], series: int, *, band: bool, every: int = 1) -> None:
    """Draws a series. Markers are staggered between series, so that one which lies under another still shows."""
    if not points:
        return
    xs, values = [point.x for point in points], [point.value for point in points]
    marked = (series % every, every) if len(points) > every else 1
    axes.plot(xs, values, markersize=3.6, markevery=marked, clip_on=False, zorder=3, **look(series))
    if band:
        lows, highs = [point.low or 0 for point in points], [point.high or 0 for point in points]
        axes.fill_between(xs, lows, highs, color=look(series)["color"], alpha=0.1, linewidth=0)


def say_if_empty(axes: Axes) -> None:
    """Writes a note in a panel that has no lines. Call it before drawing any line that is not data."""
    if not axes.lines:
        axes.text(0.5, 0.5, "too few such steps", _NOTE, transform=axes.transAxes, ha="center", va="center")


def scale_lapses(panels: Sequence[Axes], estimates: Iterable[Estimate]) -> None:
    """Gives the panels one scale, and marks chance. The scale fits the values, so a wide interval is cut off."""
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
