"""How each condition did, a row each."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from misstep.analysis.bottleneck import Bottleneck
from misstep.analysis.differences import Difference
from misstep.analysis.metrics import EPISODE_LAPSES, METRICS, STYLE, WASTE
from misstep.analysis.table import Table
from misstep.core.vocabulary import ERROR_TYPES
from misstep.reporting.colours import BLUE, GREEN, INK, KINDS, MUTED, ORANGE, PURPLE, RULE, SKY, VERMILION
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, Lot
from misstep.reporting.map_report.subject import (
    CUT,
    EPISODE_LAPSE,
    Subject,
    estimates_note,
    figure_note,
)

# Each cause of failure: its fill, the ink of its number, and its hatching.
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
_LEAST_LABELLED = 0.1  # of a bar; a smaller part has no room for its number
_SORTS: dict[str, dict[str, Any]] = {
    "avoidable": {"facecolor": "#b6bec9"},
    "forced": {"facecolor": ORANGE, "hatch": "////"},
}


def overview(subject: Subject) -> Iterator[Chart]:
    """Only a lapse is set against chance: these rates count refused commands, which no random legal move makes."""
    title = f"{style.title_of(subject.outcome)} and the two errors"
    # Rows that were exported without the types of error still have the rates.
    is_split = not np.isnan(subject.compared.numbers("union_refused_errors")).any()
    split = ", each split into refused commands, staying put and going the wrong way" * is_split
    for lot in style.lots(list(subject.groups)):
        note = figure_note(subject, lot.pick(subject.groups), subject.headline)
        caption = f"Exploration error and exploitation error{split}. {note}"
        yield Chart(f"overview{lot.suffix}", title, caption, partial(_overview, subject, lot, is_split))


def _overview(subject: Subject, lot: Lot, is_split: bool) -> PanelFigure:
    tables = lot.pick(subject.groups.values())
    figure, (outcomes, *rates) = lot.panels(3)
    marks.bars(outcomes, [subject.estimate(rows, subject.outcome) for rows in tables], GREEN)
    marks.scale_x(outcomes, subject.outcome)
    for axes, scope in zip(rates, ("exploration", "exploitation"), strict=True):
        whole = [subject.estimate(rows, f"{scope}_error_rate") for rows in tables]
        if is_split:
            looks = {f"{scope}_{kind}_error_rate": {"facecolor": KINDS[scope], **look} for kind, look in _TYPES.items()}
            _stack(axes, subject, tables, looks)
            marks.annotate_rows(axes, whole)
        else:
            marks.bars(axes, whole, KINDS[scope])
    widest = max(0.1, *(axes.get_xlim()[1] for axes in rates))
    for axes in rates:
        axes.set_xlim(0, widest)
        style.as_number(axes.xaxis, 3)
    keys: dict[str, Artist] = {"95% interval": Line2D([], [], color=INK, linewidth=0.9)}
    if is_split:
        keys |= {ERROR_TYPES[kind]: Patch(facecolor=MUTED, edgecolor="white", **look) for kind, look in _TYPES.items()}
    if subject.reference and not subject.frontier:
        outcomes.axvline(subject.estimate(subject.reference, "success").value or 0, **marks.DASHED)
        keys["frontier, same worlds"] = style.reference_key()
    style.add_legend(figure, list(keys.values()), list(keys))
    return figure


def _stack(axes: Axes, subject: Subject, tables: Sequence[Table], looks: Mapping[str, Mapping[str, Any]]) -> None:
    """A bar for each table, with a part for each metric in `looks`."""
    left = np.zeros(len(tables))
    for metric, look in looks.items():
        values = np.array([subject.estimate(rows, metric).value or 0 for rows in tables])
        if (rows := np.flatnonzero(values)).size:
            axes.barh(rows, values[rows], 0.62, left[rows], edgecolor="white", linewidth=0, **look)
        left += values


def failures(subject: Subject) -> Iterator[Chart]:
    causes = [name for name in _CAUSES if subject.estimate(subject.compared, name).value]
    if not set(causes) - {"success"}:
        return
    caption = (
        f"A failure's cause is read from what the agent knew when the episode ended. {subject.note(intervals=False)}"
    )
    for lot in style.lots(list(subject.groups)):
        yield Chart(f"failures{lot.suffix}", "Why episodes failed", caption, partial(_failures, subject, lot, causes))


def _failures(subject: Subject, lot: Lot, causes: list[str]) -> PanelFigure:
    figure, (axes,) = lot.panels(1, 0.5)
    tables = lot.pick(subject.groups.values())
    looks: dict[str, dict[str, Any]] = {
        cause: {"facecolor": _CAUSES[cause][0], "hatch": _CAUSES[cause][2]} for cause in causes
    }
    _stack(axes, subject, tables, looks)
    for row, rows in enumerate(tables):
        left = 0.0
        for cause in causes:
            if (share := subject.estimate(rows, cause).value or 0) >= _LEAST_LABELLED:
                axes.text(left + share / 2, row, f"{share:.0%}", ha="center", va="center", c=_CAUSES[cause][1], size=7)
            left += share
    axes.grid(visible=False)
    axes.set(xlim=(0, 1), xlabel="Share of episodes")
    style.as_percent(axes.xaxis)
    phrases = {"success": "reached the goal", **subject.words.causes}
    keys = [Patch(edgecolor="white", **look) for look in looks.values()]
    style.add_legend(figure, keys, [phrases[cause] for cause in causes])
    return figure


def forced_errors(subject: Subject) -> Iterator[Chart]:
    if not subject.estimate(subject.compared, "forced_error_rate").value:
        return
    for lot in style.lots(list(subject.groups)):
        note = figure_note(subject, lot.pick(subject.groups), ["union_error_rate"])
        caption = f"Errors come to be forced after much wandering. The line is the interval of the sum. {note}"
        title = "Avoidable and forced errors"
        yield Chart(f"forced-errors{lot.suffix}", title, caption, partial(_forced_errors, subject, lot))


def _forced_errors(subject: Subject, lot: Lot) -> PanelFigure:
    tables = lot.pick(subject.groups.values())
    figure, (axes,) = lot.panels(1, 0.5)
    _stack(axes, subject, tables, {f"{sort}_error_rate": look for sort, look in _SORTS.items()})
    marks.whiskers(axes, {row: subject.estimate(rows, "union_error_rate") for row, rows in enumerate(tables)})
    axes.set(xlim=(0, None), xlabel="Errors of either kind, per step")
    style.as_number(axes.xaxis, 5)
    style.add_legend(figure, [Patch(edgecolor="white", **look) for look in _SORTS.values()], list(_SORTS))
    return figure


_WASTED_ON = {"wasted while exploring": (BLUE, ""), "wasted while exploiting": (VERMILION, "////")}
_NEITHER = "#b6bec9"


def episode_lapses(subject: Subject) -> Iterator[Chart]:
    if not subject.known(EPISODE_LAPSES):
        return
    for lot in style.lots(list(subject.groups)):
        note = figure_note(subject, lot.pick(subject.groups), EPISODE_LAPSES)
        caption = f"{EPISODE_LAPSE} {CUT} {note}"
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
        note = figure_note(subject, lot.pick(subject.groups), metrics)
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
