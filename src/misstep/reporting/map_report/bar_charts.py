"""Charts with a row of bars for each group: success, errors, lapses, wasted steps, causes of failure and help."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from misstep.analysis.bottleneck import Bottleneck
from misstep.analysis.differences import Difference
from misstep.analysis.metrics import EPISODE_LAPSES, LAPSES, METRICS, STYLE, WASTE
from misstep.core.vocabulary import ERROR_TYPES
from misstep.reporting.colours import BLUE, GREEN, INK, KINDS, MUTED, ORANGE, PURPLE, RULE, SKY, VERMILION
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, RowLabels
from misstep.reporting.groups import Sample
from misstep.reporting.map_report.subject import (
    CUT,
    EPISODE_LAPSE,
    Subject,
    estimates_note,
)

_GREY = "#b6bec9"
# For each cause of failure: its fill, the colour of its number, and its hatching.
_CAUSES = {
    "success": (RULE, INK, ""),
    "never_found": (BLUE, "white", ""),
    "not_returned": (VERMILION, "white", ""),
    "unclear": (MUTED, "white", ""),
    "limit_hit": (ORANGE, INK, "////"),
    "abandoned": (SKY, INK, "...."),
    "lost": (PURPLE, INK, "xxxx"),
}
_TYPES: dict[str, dict[str, Any]] = {
    "refused": {"alpha": 0.85, "hatch": "//////"},
    "stayed": {"alpha": 0.35},
    "wrong_way": {"alpha": 0.85},
}
_LEAST_LABELLED = 0.1  # a smaller share of a bar has no room for its number
_AVOIDABLE_OR_FORCED = {"avoidable": {"facecolor": _GREY}, "forced": {"facecolor": ORANGE, "hatch": "////"}}
_WASTED_WHILE = {
    "wasted while exploring": {"facecolor": BLUE},
    "wasted while exploiting": {"facecolor": VERMILION, "hatch": "////"},
}
_HELPS = {
    "explore": ("help with exploring", BLUE, "o"),
    "exploit": ("help with exploiting", VERMILION, "s"),
    "both": ("help with both", PURPLE, "D"),
}


def _charts(
    subject: Subject,
    name: str,
    title: str,
    caption: str,
    metrics: Sequence[str],
    draw: Callable[[RowLabels], PanelFigure],
    sample: Sample | None = None,
) -> Iterator[Chart]:
    """Charts with a row for each group. Each caption ends with the method behind the `metrics`."""
    sample = sample or subject.played
    order = list(sample.groups)
    if sample is subject.probed:
        order.sort(key=lambda group: subject.estimate(sample.groups[group], "lapse").value or 0)

    def with_note(rows: RowLabels) -> str:
        drawn = [(group, subject.estimate(sample.groups[group], metric)) for group in rows for metric in metrics]
        return f"{caption} {estimates_note(subject, drawn, sample.own)}"

    return style.charts(name, title, style.row_parts(order), with_note, draw)


def _stack(axes: Axes, subject: Subject, rows: RowLabels, looks: Mapping[str, Mapping[str, Any]]) -> None:
    """Draws a bar in each row, with a part for each metric in `looks`."""
    lengths = ([one.value or 0 for one in subject.estimates(rows, metric)] for metric in looks)
    marks.stacked_bars(axes, zip(lengths, looks.values(), strict=True))


def overview(subject: Subject) -> Iterator[Chart]:
    """Success and the two error rates. Chance is not marked, since a random legal move is never refused."""
    # Rows that were exported without the types of error still have the rates.
    is_split = not np.isnan(subject.compared.numbers("union_refused_errors")).any()

    def draw(rows: RowLabels) -> PanelFigure:
        figure, (outcomes, *rates) = style.row_panels(rows, 3)
        marks.bars(outcomes, subject.estimates(rows, subject.outcome), GREEN)
        marks.scale_x(outcomes, subject.outcome)
        for axes, skill in zip(rates, ("exploration", "exploitation"), strict=True):
            parts = {f"{skill}_{kind}": look for kind, look in _TYPES.items()} if is_split else {skill: {"alpha": 0.85}}
            looks = {f"{part}_error_rate": {"facecolor": KINDS[skill], **look} for part, look in parts.items()}
            _stack(axes, subject, rows, looks)
            marks.annotate_rows(axes, subject.estimates(rows, f"{skill}_error_rate"))
        widest = max(0.1, *(axes.get_xlim()[1] for axes in rates))
        for axes in rates:
            axes.set_xlim(0, widest)
            style.as_number(axes.xaxis, 3)
        types = {ERROR_TYPES[kind]: {"facecolor": MUTED, **look} for kind, look in _TYPES.items() if is_split}
        keys = [("95% interval", marks.INTERVAL_KEY), *marks.bar_keys(types)]
        if subject.reference and not subject.frontier:
            outcomes.axvline(subject.estimate(subject.reference, "success").value or 0, **marks.DASHED)
            keys.append(("frontier, same worlds", marks.DASHED_KEY))
        style.add_legend(figure, keys)
        return figure

    title = f"{style.title_of(subject.outcome)} and the two errors"
    split = ", each split into refused commands, staying put and going the wrong way" * is_split
    caption = f"Exploration error and exploitation error{split}."
    return _charts(subject, "overview", title, caption, subject.headline, draw)


def failures(subject: Subject) -> Iterator[Chart]:
    causes = [name for name in _CAUSES if subject.estimate(subject.compared, name).value]
    looks = {cause: {"facecolor": _CAUSES[cause][0], "hatch": _CAUSES[cause][2]} for cause in causes}
    phrases = {"success": "reached the goal", **subject.words.causes}

    def draw(rows: RowLabels) -> PanelFigure:
        figure, (axes,) = style.row_panels(rows, 1, 0.5)
        _stack(axes, subject, rows, looks)
        shares = np.array([[one.value or 0 for one in subject.estimates(rows, cause)] for cause in causes])
        middles = shares.cumsum(axis=0) - shares / 2
        for row, part in np.argwhere(shares.T >= _LEAST_LABELLED):
            ink = _CAUSES[causes[part]][1]
            axes.text(middles[part, row], row, f"{shares[part, row]:.0%}", ha="center", va="center", c=ink, size=7)
        axes.grid(visible=False)
        axes.set(xlim=(0, 1), xlabel="Share of episodes")
        style.as_percent(axes.xaxis)
        style.add_legend(figure, marks.bar_keys({phrases[cause]: look for cause, look in looks.items()}))
        return figure

    if set(causes) - {"success"}:
        caption = "A failure's cause is read from what the agent knew when the episode ended. "
        caption += subject.note(intervals=False)
        yield from style.charts("failures", "Why episodes failed", style.row_parts(subject.groups), caption, draw)


def forced_errors(subject: Subject) -> Iterator[Chart]:
    def draw(rows: RowLabels) -> PanelFigure:
        figure, (axes,) = style.row_panels(rows, 1, 0.5)
        _stack(axes, subject, rows, {f"{sort}_error_rate": look for sort, look in _AVOIDABLE_OR_FORCED.items()})
        marks.whiskers(axes, dict(enumerate(subject.estimates(rows, "union_error_rate"))))
        axes.set(xlim=(0, None), xlabel="Errors of either kind, per step")
        style.as_number(axes.xaxis, 5)
        style.add_legend(figure, marks.bar_keys(_AVOIDABLE_OR_FORCED))
        return figure

    if subject.estimate(subject.compared, "forced_error_rate").value:
        caption = "Errors come to be forced after much wandering. The line is the interval of the sum."
        yield from _charts(subject, "forced-errors", "Avoidable and forced errors", caption, ["union_error_rate"], draw)


def episode_lapses(subject: Subject) -> Iterator[Chart]:
    if subject.known(EPISODE_LAPSES):
        draw, caption = partial(_draw_lapses, subject, subject.played, EPISODE_LAPSES), f"{EPISODE_LAPSE} {CUT}"
        yield from _charts(subject, "episode-lapses", "Lapses in each skill", caption, EPISODE_LAPSES, draw)


def probe_lapses(subject: Subject) -> Iterator[Chart]:
    same = "Every agent faced the same decisions. " if subject.probed.same_worlds else ""
    draw, caption = partial(_draw_lapses, subject, subject.probed, LAPSES), f"{same}{EPISODE_LAPSE} {CUT}"
    return _charts(subject, "lapses", "Lapses on probes", caption, LAPSES, draw, subject.probed)


def _draw_lapses(subject: Subject, sample: Sample, lapses: Sequence[str], rows: RowLabels) -> PanelFigure:
    figure, panels = style.row_panels(rows, 3)
    found = [subject.estimates(rows, metric, sample) for metric in lapses]
    for axes, estimates, colour in zip(panels, found, KINDS.values(), strict=True):
        marks.bars(axes, estimates, colour)
    marks.scale_lapses(panels, chain(*found))
    style.add_legend(figure, [("chance", marks.DASHED_KEY)])
    return figure


def wasted_steps(subject: Subject) -> Iterator[Chart]:
    metrics = [WASTE[0], *subject.known([STYLE])]

    def draw(rows: RowLabels) -> PanelFigure:
        figure, panels = style.row_panels(rows, len(metrics))
        for axes, metric, colour in zip(panels, metrics, (_GREY, PURPLE), strict=False):
            marks.bars(axes, subject.estimates(rows, metric), colour)
            marks.scale_x(axes, metric)
        # The two parts are drawn over the grey total, so what stays grey belongs to neither.
        _stack(panels[0], subject, rows, dict(zip(WASTE[1:], _WASTED_WHILE.values(), strict=True)))
        keys = marks.bar_keys({**_WASTED_WHILE, "wasted at the end, when it could do either": {"facecolor": _GREY}})
        style.add_legend(figure, [*keys, ("95% interval", marks.INTERVAL_KEY)])
        return figure

    if subject.known(WASTE):
        title = "Wasted steps, and style" if STYLE in metrics else "Wasted steps"
        caption = "The share of steps that were wasted, by what the agent was doing."
        yield from _charts(subject, "wasted-steps", title, caption, metrics, draw)


def assists(subject: Subject) -> Iterator[Chart]:
    """For each kind of help, the success that it gained and the share of moves that it took over."""
    assisted = {one.name: one for one in subject.assisted}

    def caption(rows: RowLabels) -> str:
        drawn = [(f"{name} ({given.assist})", given.taken_over) for name in rows for given in assisted[name].helps]
        return (
            "Gains are paired on the same worlds. Read each beside the share of moves that the help took over. No help "
            "is given while the agent could either explore or do a ready task, so the gap between help with both and "
            "frontier is what those choices cost. " + estimates_note(subject, drawn, subject.compared)
        )

    parts = style.row_parts(assisted, 0.5)
    return style.charts("assists", "What each kind of help buys", parts, caption, partial(_draw_assists, assisted))


def _draw_assists(assisted: Mapping[str, Bottleneck], rows: RowLabels) -> PanelFigure:
    part = [assisted[name] for name in rows]
    figure, panels = style.row_panels(rows, 3, 0.8, 0.5)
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
    gains.tick_params(axis="y", pad=marks.VALUE_COLUMN)
    marks.scale_x(shares, "success")
    used = [_HELPS[name] for name in _HELPS if any(given.assist == name for one in part for given in one.helps)]
    keys = [(text, Line2D([], [], color=colour, marker=marker, linewidth=0.9)) for text, colour, marker in used]
    style.add_legend(figure, keys)
    return figure


def _difference(axes: Axes, y: float, gap: Difference, colour: str, marker: str) -> None:
    if gap.difference is not None:
        axes.plot([100 * (gap.low or 0), 100 * (gap.high or 0)], [y, y], color=colour, linewidth=0.9)
        axes.plot(100 * gap.difference, y, color=colour, marker=marker)
        marks.write_value(axes, y, METRICS["success"].show(gap.difference, difference=True))
