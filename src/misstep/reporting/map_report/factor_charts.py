"""Charts of success and errors by each factor of a study, and by one or two settings of the worlds."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D

from misstep.analysis.conditions import keys, show_level
from misstep.analysis.contrasts import effects
from misstep.analysis.metrics import EPISODE_LAPSES, METRICS
from misstep.analysis.pairing import shared
from misstep.analysis.table import Floats, Table, distinct
from misstep.core.row import FACTORS
from misstep.envs.adapters import GRID, wording_of
from misstep.envs.grid.generation.names import NAMINGS
from misstep.envs.grid.generation.settings import EXPLORATION_LEVELS, TASK_LEVELS
from misstep.models.calls import REASONING_LEVELS
from misstep.reporting.colours import BLUE, GREEN, INK, MUTED, VERMILION
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, RowLabels
from misstep.reporting.map_report.subject import (
    CUT,
    EPISODE_LAPSE,
    Subject,
    estimates_note,
)

_MOST_LEVELS = 16
_ORDERS: Mapping[str, Sequence[str]] = {
    "exploration_level": list(EXPLORATION_LEVELS),
    "task_level": list(TASK_LEVELS),
    "strategy": list(wording_of(GRID).strategies),
    "reasoning": REASONING_LEVELS,
    "names": list(NAMINGS),
    "memory": ["none"],
    "history": ["all"],
}
_BASE_LOOK = {"color": MUTED, "marker": "o", "markerfacecolor": "white"}
_MOST_COLUMNS = 7  # in a heat map, where more would leave no room for the values
_HEAT_ROW = 0.16  # inches
_HEAT_MAP_SETTINGS = ("exploration_level", "task_level", "target_density", "corridor_width")  # in order of preference
_WORDS = {"names": "naming", "target_density": "task density"}


def _in_words(field: str) -> str:
    return _WORDS.get(field, field.replace("_", " "))


def _having(rows: Table, *fields: str) -> Table:
    """The rows that have a value in each field. Runs on different suites have different settings."""
    return rows.take(np.array([all(row.get(field) is not None for field in fields) for row in rows.rows], dtype=bool))


def _ordered_levels(rows: Table, field: str) -> list[Any]:
    """The field's levels, in their usual order if they have one, and otherwise by the numbers in their names."""
    known = _ORDERS.get(field, ())

    def place(level: object) -> tuple[int, list[Any]]:
        pieces = re.split(r"(\d+(?:\.\d+)?)", str(level))
        rank = -1 if level is None else known.index(level) if level in known else len(known)
        return rank, [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

    return sorted(dict.fromkeys(rows.values(field)), key=place)


def _varying_settings(subject: Subject) -> list[str]:
    """The settings of the worlds that vary, without any whose level always follows from an earlier setting."""
    examples = {row.get("setting"): row for row in subject.compared.rows}
    fields = dict.fromkeys(
        field for setting, row in examples.items() for field in row if f", {field}=" in f", {setting}"
    )
    kept = list[str]()
    for field in sorted(fields, key=lambda field: field not in _ORDERS):
        rows = _having(subject.compared, field)
        repeats = any(distinct(rows.codes(other, field)) == distinct(rows.codes(other)) for other in kept)
        if 1 < distinct(rows.codes(field)) <= _MOST_LEVELS and not repeats:
            kept.append(field)
    return kept


class Series(NamedTuple):
    """The dots of one colour. `rows` holds the episodes behind its dot in each row of the chart that has one."""

    name: str
    look: Mapping[str, Any]
    rows: Mapping[str, Table]


def asked(subject: Subject) -> Iterator[Chart]:
    """The charts that answer the question: a factor's effect on each skill, or the results in each setting."""
    for factor in FACTORS:
        if any(one.factor == factor for one in subject.played.contrasts):
            yield from _by_factor(subject, factor, lapses=True)
    for field in _varying_settings(subject):
        if field in subject.by:
            yield from _by_setting(subject, field)


def others(subject: Subject) -> Iterator[Chart]:
    """The charts of factors and settings that `asked` leaves out."""
    for factor in FACTORS:
        if factor != "assist":
            if all(one.factor != factor for one in subject.played.contrasts):
                yield from _by_factor(subject, factor, lapses=True)
            yield from _by_factor(subject, factor, lapses=False)
    yield from heat_maps(subject)
    for field in _varying_settings(subject):
        if field not in subject.by:
            yield from _by_setting(subject, field)


def _by_factor(subject: Subject, factor: str, *, lapses: bool) -> Iterator[Chart]:
    """Lapses or error rates, with a row for each model and a dot for each level. The base level's dot is hollow."""
    if lapses and not subject.known(EPISODE_LAPSES):
        return
    metrics = (subject.outcome, *EPISODE_LAPSES) if lapses else subject.headline
    families, bases = _families(subject, factor)
    every = Table([row for rows in families.values() for row in rows.rows])
    series = []
    for index, level in enumerate(sorted(_ordered_levels(every, factor), key=lambda level: level not in bases)):
        look = _BASE_LOOK if bases == {level} else style.look(index)
        rows = {name: own for name, family in families.items() if (own := family.where(factor, level))}
        series.append(Series(show_level(level, factor), look, rows))
    words = _in_words(factor)
    title = f"{style.title_of(subject.outcome)} and {'lapses' if lapses else 'errors'} by {words}"

    def caption(rows: RowLabels) -> str:
        dots = [(f"{name} ({one.name})", one.rows[name]) for name in rows for one in series if name in one.rows]
        drawn = [(name, subject.estimate(part, metric)) for name, part in dots for metric in metrics]
        return (
            f"{title}. The dots of a row are on the same worlds, and differ in {words} alone. "
            f"{f'{EPISODE_LAPSE} {CUT} ' * lapses}{estimates_note(subject, drawn, subject.compared)}"
        )

    name, parts = f"{'lapses-' * lapses}by-{style.file_name(words)}", style.row_parts(families, _row_height(series))
    draw = partial(_dots, subject, metrics, f"{words}: ", "", series=series)
    yield from style.charts(name, title, parts, caption, draw)


def _families(subject: Subject, factor: str) -> tuple[dict[str, Table], set[Any]]:
    """For each model, the episodes of its conditions that differ in the factor alone; and the base levels."""
    asked_base = subject.played.baseline if subject.played.field == factor else None
    pairs = [one for one in effects(subject.compared, factor, asked_base) if not one.confounds]
    members: dict[str, list[str]] = {}
    for one in pairs:
        members.setdefault(one.baseline, [one.baseline]).append(one.condition)
    known, families = keys(subject.compared), {}
    for base, names in members.items():
        key = known[base]
        kin = [known[other] for other in members if known[other].agent == key.agent]
        levels = [
            f"{name}={show_level(level, name)}"
            for name, level in key.levels.items()
            if name != factor and any(other.levels.get(name) != level for other in kin)
        ]
        run = f"{key.run}: " if any(other.run != key.run for other in kin) else ""
        name = f"{run}{key.agent} [{', '.join(levels)}]" if levels else f"{run}{key.agent}"
        if rows := shared(subject.compared.where("condition", *names)):
            families[base if name in families else name] = rows
    return families, {one.baseline_level for one in pairs}


def _by_setting(subject: Subject, field: str) -> Iterator[Chart]:
    levels = [show_level(level, field) for level in _ordered_levels(_having(subject.compared, field), field)]
    series = [
        Series(name, style.look(index), {show_level(level, field): part for level, part in own.levels(field).items()})
        for index, (name, rows) in enumerate(subject.groups.items())
        if (own := _having(rows, field))
    ]
    words = style.labels([_in_words(field)], lines=1)[0]
    title = f"{style.title_of(subject.outcome)} and errors by {words}"
    caption = (
        f"{title}. Each level has worlds of its own, so the levels are not paired. {subject.note(intervals=False)} "
        "Lines are 95% intervals, and one world or graph gives none."
    )
    names = dict(zip(levels, style.labels(levels), strict=True))
    draw = partial(_dots, subject, subject.headline, "", words.capitalize(), names)
    return style.charts(f"by-{style.file_name(words)}", title, style.in_parts(series), caption, draw)


def _row_height(series: Sequence[Series]) -> float:
    return max(0.36, 0.1 + 0.075 * len(series))


def _dots(
    subject: Subject, metrics: Sequence[str], prefix: str, side: str, names: RowLabels, series: Sequence[Series]
) -> PanelFigure:
    """Draws a panel for each metric. `prefix` starts each entry of the legend, and `side` labels the vertical axis."""
    figure, panels = style.row_panels(names, len(metrics), least=_row_height(series))
    for axes, metric in zip(panels, metrics, strict=True):
        for place, one in enumerate(series):
            shift = 0.75 * ((place + 0.5) / len(series) - 0.5)
            tables = {row + shift: one.rows[name] for row, name in enumerate(names) if name in one.rows}
            marks.dots(axes, {row: subject.estimate(rows, metric) for row, rows in tables.items()}, one.look)
        marks.say_if_empty(axes)
        for row in range(0, len(names), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f4f6f8", linewidth=0, zorder=0)
        axes.set_title(style.title_of(metric))
    widest = max([0.1, *(axes.get_xlim()[1] for axes in panels[1:] if axes.lines)])
    for axes, metric in zip(panels, metrics, strict=True):
        if axes is not panels[0]:
            axes.set_xlim(right=widest)
        marks.scale_x(axes, metric)
    keys = [(f"{prefix}{one.name}", Line2D([], [], linestyle="none", markersize=5, **one.look)) for one in series]
    if EPISODE_LAPSES[0] in metrics:
        parts = [rows for one in series for rows in one.rows.values()]
        marks.scale_lapses(panels[1:], (subject.estimate(rows, lapse) for rows in parts for lapse in EPISODE_LAPSES))
        keys.append(("chance", marks.DASHED_KEY))
    panels[0].set_ylabel(side)
    style.add_legend(figure, keys)
    return figure


def _heat_map_settings(subject: Subject) -> Iterator[dict[str, list[Any]]]:
    """Each two settings that vary over the same worlds, with their levels: first for the rows, then for the columns."""
    preferred = [*_HEAT_MAP_SETTINGS, *(fields := _varying_settings(subject))]
    for pair in combinations(sorted(fields, key=preferred.index), 2):
        both = _having(subject.compared, *pair)
        for down, across in (pair, pair[::-1]):
            levels = {field: _ordered_levels(both, field) for field in (down, across)}
            if len(levels[down]) > 1 and 1 < len(levels[across]) <= _MOST_COLUMNS:
                yield levels


def heat_maps(subject: Subject) -> Iterator[Chart]:
    if not (levels := next(_heat_map_settings(subject), None)):
        return
    rows, columns = levels.values()
    values = {}
    for name, table in subject.groups.items():
        if own := _having(table, *levels):
            # For each metric, the first row stays empty, to hold the group's name.
            values[name] = np.full((len(subject.headline), len(rows) + 1, len(columns)), np.nan)
            for group, part in own.split(*levels):
                row, column = (levels[field].index(level) for field, level in group.items())
                values[name][:, row + 1, column] = [subject.estimate(part, one).value for one in subject.headline]
    down, across = style.labels(map(_in_words, levels), lines=1)
    caption = (
        f"{style.title_of(subject.outcome)} and the two error rates by {down} (rows) and {across} (columns). A cell "
        f"rests on few worlds, so read the trend. A dash is no value. {subject.note(intervals=False)}"
    )
    parts = style.in_parts(list(values), int(style.PAGE_HEIGHT / _HEAT_ROW) // (len(rows) + 1))
    draw = partial(_draw_heat_map, values, levels, subject.headline)
    yield from style.charts("heat-map", f"By {down} and {across}", parts, caption, draw)


def _draw_heat_map(
    values: Mapping[str, Floats], levels: Mapping[str, list[Any]], metrics: Sequence[str], part: Sequence[str]
) -> PanelFigure:
    (_, down), (field, across) = levels.items()
    block = len(down) + 1
    names = dict(zip(values, style.labels(values, lines=1), strict=True))
    tops = np.nan_to_num(np.array(list(values.values()))).max(axis=(0, 2, 3))
    ticks = style.labels(across, 12, 1)
    figure, panels = style.new_panels(0.8 + _HEAT_ROW * block * len(part), len(metrics))
    for place, (axes, metric, colour) in enumerate(zip(panels, metrics, (GREEN, BLUE, VERMILION), strict=True)):
        grid, is_share = np.vstack([values[name][place] for name in part]), METRICS[metric].kind == "share"
        top = 1 if is_share else max(0.1, tops[1:].max() if place else tops[0])
        shades = LinearSegmentedColormap.from_list(metric, ["#f7f8fa", colour])
        axes.pcolormesh(grid, cmap=shades, vmin=0, vmax=top, edgecolors="white", linewidth=0.6)
        for (row, column), value in np.ndenumerate(grid):
            if row % block:
                text = "-" if np.isnan(value) else f"{value:.0%}" if is_share else f"{value:.2f}"
                ink = "white" if value > 0.72 * top else INK
                axes.text(column + 0.5, row + 0.5, text, c=ink, size=7, ha="center", va="center", in_layout=False)
        slanted = max(map(len, ticks)) * len(ticks) > 22
        turn: dict[str, Any] = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axes.set_xticks(np.arange(len(ticks)) + 0.5, ticks, size=7, **turn)
        axes.set(title=style.title_of(metric), xlabel=_in_words(field).capitalize(), yticks=[])
        axes.set_ylim(len(grid), 0)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
    rows = [text for name in part for text in (names[name], *style.labels(down, 12, 1))]
    panels[0].set_yticks(np.arange(len(rows)) + 0.5, rows, size=7)
    for label in panels[0].get_yticklabels()[::block]:
        label.set_fontweight("bold")
    return figure
