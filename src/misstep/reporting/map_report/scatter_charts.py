"""Scatter charts of success against an error rate or against cost, with a labelled point for each group."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from misstep.analysis.conditions import show_level
from misstep.analysis.link import FEWEST_AGENTS, Link, success_link
from misstep.analysis.metrics import HEADLINE, METRICS
from misstep.analysis.pairing import comparable_groups, without_references
from misstep.analysis.summary import Estimate
from misstep.analysis.table import Table, distinct
from misstep.errors import InputError
from misstep.io.text import count, listed
from misstep.reporting.colours import GREEN, INK, KINDS, MUTED
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.point_labels import label_points
from misstep.reporting.figures.style import Chart
from misstep.reporting.map_report.subject import Subject, estimates_note
from misstep.reporting.sentences.results import MECHANICAL

_MOST_SETTINGS = 8
_MOST_ROWS = 4
_LONGEST_NAME = 30
_INTERVAL = "#dde2e8"
_UNITS = {"cost": "US dollars", "output_tokens": "Output tokens"}


class Dot(NamedTuple):
    """A group's point and its two estimates. On a log scale, a rate of 0 is drawn at the rate of half an error."""

    name: str
    x: float
    y: float
    across: Estimate
    up: Estimate


class Panel(NamedTuple):
    """One scatter plot. `levels` has the outcome of each reference agent, and `remark` a sentence for the caption."""

    heading: str
    metric: str
    dots: Sequence[Dot]
    levels: Mapping[str, float]
    fit: Link | None = None
    remark: str = ""


def links(subject: Subject) -> Iterator[Chart]:
    """Success against each error rate: one chart over all settings, and one by setting if there are few settings."""
    table, field = subject.compared, subject.played.field
    if len(without_references(table).levels(field)) < 2:
        return
    title = f"{style.title_of(subject.outcome)} against each error rate"
    yield from _link_charts(subject, "success-by-error", title, [[None]])
    by_setting = table.levels("setting") if table.has("setting") else {}
    settings = [name for name, rows in by_setting.items() if len(rows.levels(field)) > 1]
    if 1 < len(settings) <= _MOST_SETTINGS:
        parts = style.in_parts(settings, _MOST_ROWS)
        yield from _link_charts(subject, "success-by-error-per-setting", f"{title}, in each setting", parts)


def _link_charts(subject: Subject, name: str, title: str, parts: Sequence[Sequence[str | None]]) -> Iterator[Chart]:
    def caption(panels: Sequence[Panel]) -> str:
        return " ".join([_included(subject), *_how_to_read(subject, panels), _note(subject, panels)])

    panels = [[_link_panel(subject, metric, setting) for setting in part for metric in HEADLINE[1:]] for part in parts]
    return style.charts(name, title, panels, caption, partial(_draw, subject))


def _setting_name(setting: str) -> str:
    """The setting as a heading. A setting with only one field, such as "game=cooking", is shown as "cooking"."""
    value = setting.partition("=")[2]
    return value.replace("_", " ") if value[:1].isalpha() and "=" not in value else setting


def _link_panel(subject: Subject, metric: str, setting: str | None) -> Panel:
    field, heading = subject.played.field, _setting_name(setting or "")
    table = subject.compared if setting is None else subject.compared.levels("setting")[setting]
    rivals = without_references(table)
    dots = _dots(subject, {show_level(level, field): rows for level, rows in rivals.levels(field).items()}, metric)
    references = {name: rows for name, rows in table.levels().items() if name not in rivals.levels()}
    levels = {name: subject.estimate(rows, subject.outcome).value or 0 for name, rows in references.items()}
    # As in `compare`, a few agents that cannot be compared with the rest do not deprive the rest of their line.
    fitted_rows = subject.played.compared
    most = max(comparable_groups(fitted_rows, field), key=len)
    if setting is None and len(most) >= max(FEWEST_AGENTS, len(dots) / 2 + 1):
        fitted_rows = fitted_rows.where(field, *most)
    try:
        fit = success_link(fitted_rows, metric, by=field, aggregate=subject.aggregate, setting=setting)
    except InputError as error:
        remark = f"No line is drawn: {error}" if len(dots) >= FEWEST_AGENTS else ""
        return Panel(heading, metric, dots, levels, remark=remark)
    # The points are those of the fit, which leaves out any settings that some agents did not play.
    fitted = {show_level(point.condition, field): point for point in fit.points}
    shown = [one._replace(x=point.error_rate, y=point.success) for one in dots if (point := fitted.get(one.name))]
    remark = ""
    if others := [one.name for one in dots if one.name not in fitted]:
        remark = f"Left out, since they did not play the same settings as the rest: {listed(others)}."
    elif any(one.across.value and (one.x, one.y) != (one.across.value, one.up.value) for one in shown):
        remark = "Only the settings that all played are used."
    return Panel(heading, metric, shown, levels, fit, remark)


def _dots(subject: Subject, groups: Mapping[str, Table], metric: str) -> list[Dot]:
    found = {name: [subject.estimate(rows, one) for one in (metric, subject.outcome)] for name, rows in groups.items()}
    return [
        Dot(name, across.value, up.value, across, up)
        for name, (across, up) in found.items()
        if across.value is not None and up.value is not None
    ]


def _included(subject: Subject) -> str:
    table, field = without_references(subject.compared), subject.played.field
    sizes = sorted({len(rows) for rows in table.levels(field).values()})
    each = count(sizes[0], "episode") if len(sizes) == 1 else f"{sizes[0]:,} to {sizes[-1]:,} episodes"
    text = (
        f"One point for each {field} in {listed([words.name for words in subject.vocabularies])}, from {each} each "
        f"({len(table):,} in all, on {count(distinct(table.units), 'world')})."
    )
    text += "" if subject.played.same_worlds else " The points are not all on the same worlds."
    if unfinished := len(subject.played.every.interrupted):
        text += f" Left out: {count(unfinished, 'episode')} with no result."
    if subject.unread:
        text += f" {count(len(subject.unread), 'log')} could not be read."
    return text + " Assisted conditions are left out." * (len(subject.compared) < len(subject.played.compared))


def _how_to_read(subject: Subject, panels: Sequence[Panel]) -> Iterator[str]:
    yield "A point with no room for its name has a number. Pale lines are 95% intervals, cut off at the edges."
    fits = [panel for panel in panels if panel.fit]
    if fits:
        yield f"The dark line is the least-squares fit on a log scale, and R² has its 95% interval. {MECHANICAL}"
    if any(point.floored for panel in fits if panel.fit for point in panel.fit.points):
        yield "A hollow point made no errors, and stands at the rate of half an error."
    if any(panel.levels for panel in panels):
        yield "A dashed line marks a reference agent, which is not fitted."
    yield from dict.fromkeys(f"{f'In {one.heading}: ' * bool(one.heading)}{one.remark}" for one in panels if one.remark)
    for panel in panels:
        if (fit := panel.fit) and fit.rests_on is not None:
            where = ", ".join(filter(None, (panel.heading, METRICS[panel.metric].title)))
            name = show_level(fit.rests_on, subject.played.field)
            yield f"One R² rests on the ringed point ({where}): without {name}, it is {fit.r_squared_without_it:.2f}."


def cost(subject: Subject) -> Iterator[Chart]:
    """Success against dollars, and against output tokens, which are usually known even if the price is not."""
    levels = {"frontier": subject.estimate(subject.reference, "success").value or 0} if subject.reference else {}
    spent = {metric: [one for one in _dots(subject, subject.groups, metric) if one.x] for metric in _UNITS}
    if panels := [Panel("", metric, dots, levels) for metric, dots in spent.items() if dots]:
        line = "The dashed line is frontier's success on the same worlds. " if levels else ""
        caption = f"A condition whose cost is unknown is left out, never drawn at 0. {line}{_note(subject, panels)}"
        title = f"{style.title_of(subject.outcome)} against cost"
        yield Chart("success-by-cost", title, caption, partial(_draw, subject, panels))


def _note(subject: Subject, panels: Sequence[Panel]) -> str:
    drawn = [(dot.name, dot.across) for panel in panels if not panel.heading for dot in panel.dots]
    return estimates_note(subject, drawn, subject.compared)


def _draw(subject: Subject, panels: Sequence[Panel]) -> PanelFigure:
    columns = min(2, len(panels))
    rows = len(panels) // columns
    figure = PanelFigure(style.WIDTH * columns / 2, min(2.8 * rows, style.PAGE_HEIGHT), rows, columns)
    for axes, panel in zip(figure.axes, panels, strict=True):
        _draw_panel(axes, panel, subject)
    figure.arrange()
    names = dict(zip(subject.groups, style.labels(subject.groups, _LONGEST_NAME, 1), strict=True))
    numbers, numbered = {name: number for number, name in enumerate(subject.groups, 1)}, set[int]()
    for axes, (_, _, dots, *_) in zip(figure.axes, panels, strict=True):
        if dots:
            labels = [names[dot.name] for dot in dots], [numbers[dot.name] for dot in dots]
            numbered |= label_points(axes, [(dot.x, dot.y) for dot in dots], *labels)
    if key := [f"{number}  {name}" for name, number in numbers.items() if number in numbered]:
        style.add_legend(figure, [(text, Line2D([], [], linestyle="none")) for text in key])
    return figure


def _draw_panel(axes: Axes, panel: Panel, subject: Subject) -> None:
    xs, ys = (np.array([dot[part] for dot in panel.dots], dtype=float) for part in (1, 2))
    is_cost, is_share = panel.metric in _UNITS, METRICS[subject.outcome].kind == "share"
    on_log_scale = bool(panel.fit or (is_cost and xs.max() > 10 * xs.min()))
    name = f"{_UNITS[panel.metric]} an episode" if is_cost else f"{style.title_of(panel.metric)} rate"
    axes.set(xlabel=name + " (log scale)" * on_log_scale, ylabel=style.title_of(subject.outcome))
    axes.set_title("\n".join(filter(None, (*style.labels([panel.heading], 44, 1), _fit_text(panel)))), size=8)
    if not panel.dots:
        marks.say_if_empty(axes)
        return
    _fit_axes(axes, xs, np.array([*ys, *panel.levels.values()]), on_log_scale, is_share)
    _draw_intervals(axes, panel.dots)
    colour = KINDS.get(panel.metric.partition("_")[0], GREEN)
    fills = [colour if dot.across.value or not on_log_scale else "white" for dot in panel.dots]
    axes.scatter(xs, ys, 16, fills, edgecolors=colour, linewidths=0.9, zorder=3)
    if fit := panel.fit:
        along = np.geomspace(xs.min(), xs.max(), 100)
        line = fit.intercept + fit.slope * np.log10(along)
        possible = (line >= 0) & (line <= 1) if is_share else np.isfinite(line)
        axes.plot(along[possible], line[possible], color=INK, linewidth=0.8, alpha=0.6)
        for point in (point for point in fit.points if fit.rests_on is not None and point.condition == fit.rests_on):
            axes.plot(point.error_rate, point.success, "o", color=INK, markersize=8, fillstyle="none", mew=0.7)
    for name, level in zip(style.labels(panel.levels, lines=1), panel.levels.values(), strict=True):
        axes.axhline(level, **marks.DASHED)
        axes.text(1, level, name, transform=axes.get_yaxis_transform(), ha="right", va="bottom", color=MUTED, size=6.5)


def _fit_text(panel: Panel) -> str:
    if (fit := panel.fit) is None:
        return "No line can be fitted" if panel.heading else ""
    text = f"R² = {fit.r_squared:.2f} ({fit.low:.2f} to {fit.high:.2f})"
    if fit.rests_on is not None:
        return f"{text}; {fit.r_squared_without_it:.2f} without ◎"
    without = fit.r_squared_without_floored
    return text if without is None else f"{text}; {without:.2f} without ○"


def _draw_intervals(axes: Axes, dots: Sequence[Dot]) -> None:
    """Draws the intervals of the points that stand at their estimates. The fit may have moved the others."""
    exact = [dot for dot in dots if dot.y == dot.up.value]
    left = axes.get_xlim()[0]
    tall = [(dot.x, dot.up.low, dot.up.high) for dot in exact if dot.up.low is not None]
    wide = [(y, max(one.low, left), one.high) for _, x, y, one, _ in exact if one.low is not None and x == one.value]
    for draw, lines in ((axes.vlines, tall), (axes.hlines, wide)):
        if lines:
            draw(*zip(*lines, strict=True), color=_INTERVAL, linewidth=0.5, zorder=1)


def _fit_axes(axes: Axes, xs: np.ndarray, ys: np.ndarray, on_log_scale: bool, is_share: bool) -> None:
    """Sets limits that leave room for the points' names, without ticks at values that are impossible."""

    def padded(values: np.ndarray, share: float) -> np.ndarray:
        reach = share * (np.ptp(values) or abs(values[0]) or 1)
        return np.array([values.min() - reach, values.max() + reach])

    low, high = 10 ** padded(np.log10(xs), 0.15) if on_log_scale else padded(xs, 0.15)
    bottom, top = padded(ys, 0.14)
    axes.set(xscale="log" if on_log_scale else "linear", xlim=(low, high), ylim=(bottom, top))
    style.as_number(axes.xaxis, 4 if on_log_scale else 6)
    style.as_number(axes.yaxis, 5)
    if on_log_scale:
        if high >= 8 * low:
            axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
        axes.xaxis.set_minor_locator(NullLocator())
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: np.format_float_positional(x, 3, True, False, "-")))
    else:
        axes.set_xticks([tick for tick in axes.get_xticks() if max(low, 0) <= round(tick, 9) <= high])
    if is_share:
        style.as_percent(axes.yaxis, None)
        axes.set_yticks([tick for tick in axes.get_yticks() if max(bottom, 0) <= round(tick, 9) <= min(top, 1)])
