"""The settings of the worlds that vary, and the order in which the levels of a setting or a factor are shown."""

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
from misstep.envs.grid.generation.names import NAMINGS
from misstep.envs.grid.generation.settings import EXPLORATION_LEVELS, TASK_LEVELS
from misstep.envs.grid.wording import STRATEGIES
from misstep.models.calls import REASONING_LEVELS
from misstep.reporting.colours import BLUE, GREEN, INK, MUTED, VERMILION
from misstep.reporting.figures import marks, style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart, Lot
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
    "strategy": list(STRATEGIES),
    "reasoning": REASONING_LEVELS,
    "names": list(NAMINGS),
    "memory": ["none"],
    "history": ["all"],
}
_WORDS = {"names": "naming", "target_density": "task density"}


def in_words(field: str) -> str:
    return _WORDS.get(field, field.replace("_", " "))


def having(rows: Table, *fields: str) -> Table:
    """The rows that have a value in each field. Runs on different suites have different settings."""
    return rows.take(np.array([all(row.get(field) is not None for field in fields) for row in rows.rows], dtype=bool))


def ordered_levels(rows: Table, field: str) -> list[Any]:
    """Named levels in their own order, and others by the numbers in them."""
    known = _ORDERS.get(field, ())

    def place(level: object) -> tuple[int, list[Any]]:
        pieces = re.split(r"(\d+(?:\.\d+)?)", str(level))
        rank = -1 if level is None else known.index(level) if level in known else len(known)
        return rank, [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)]

    return sorted(dict.fromkeys(rows.values(field)), key=place)


def varying_settings(subject: Subject) -> list[str]:
    """The worlds' settings that vary, but not those that only repeat an earlier one."""
    examples = {row.get("setting"): row for row in subject.compared.rows}
    fields = dict.fromkeys(
        field for setting, row in examples.items() for field in row if f", {field}=" in f", {setting}"
    )
    kept = list[str]()
    for field in sorted(fields, key=lambda field: field not in _ORDERS):
        rows = having(subject.compared, field)
        repeats = any(distinct(rows.codes(other, field)) == distinct(rows.codes(other)) for other in kept)
        if 1 < distinct(rows.codes(field)) <= _MOST_LEVELS and not repeats:
            kept.append(field)
    return kept


_BEFORE = {"color": MUTED, "marker": "o", "markerfacecolor": "white"}


class Series(NamedTuple):
    """One colour of dots, with the episodes behind its dot in each row that has one."""

    name: str
    look: Mapping[str, Any]
    rows: Mapping[str, Table]


def asked(subject: Subject) -> Iterator[Chart]:
    """What the question is about stands first: a factor's effect on each skill, or a setting of the worlds."""
    for factor in _asked_factors(subject):
        yield from _lapses_by(subject, factor)
    for field in varying_settings(subject):
        if field in subject.by:
            yield from _by_setting(subject, field)


def by_factor(subject: Subject) -> Iterator[Chart]:
    for factor in FACTORS:
        if factor != "assist":
            if factor not in _asked_factors(subject):
                yield from _lapses_by(subject, factor)
            yield from _by_factor(subject, factor, subject.headline, "by", "errors", "")


def by_setting(subject: Subject) -> Iterator[Chart]:
    for field in varying_settings(subject):
        if field not in subject.by:
            yield from _by_setting(subject, field)


def _asked_factors(subject: Subject) -> list[str]:
    return [factor for factor in FACTORS if any(one.factor == factor for one in subject.played.contrasts)]


def _lapses_by(subject: Subject, factor: str) -> Iterator[Chart]:
    if subject.known(EPISODE_LAPSES):
        meaning = f"{EPISODE_LAPSE} {CUT} "
        yield from _by_factor(subject, factor, (subject.outcome, *EPISODE_LAPSES), "lapses-by", "lapses", meaning)


def _by_factor(
    subject: Subject, factor: str, metrics: Sequence[str], prefix: str, measured: str, meaning: str
) -> Iterator[Chart]:
    """A row for each model, with a dot for each level. The level that the others are compared with is hollow."""
    families, bases = _families(subject, factor)
    every = Table([row for rows in families.values() for row in rows.rows])
    series = []
    for index, level in enumerate(sorted(ordered_levels(every, factor), key=lambda level: level not in bases)):
        look = _BEFORE if bases == {level} else style.look(index)
        rows = {name: own for name, family in families.items() if (own := family.where(factor, level))}
        series.append(Series(show_level(level, factor), look, rows))
    words = in_words(factor)
    title = f"{style.title_of(subject.outcome)} and {measured} by {words}"
    for lot in style.lots(list(families), _row_height(len(series))):
        drawn = [
            (f"{name} ({one.name})", subject.estimate(one.rows[name], metric))
            for name in lot.pick(lot.names)
            for one in series
            for metric in metrics
            if name in one.rows
        ]
        caption = (
            f"{title}. The dots of a row are on the same worlds, and differ in {words} alone. {meaning}"
            + estimates_note(subject, drawn, subject.compared)
        )
        draw = partial(_dots, subject, lot, metrics, series, f"{words}: ", "")
        yield Chart(f"{prefix}-{style.file_name(words)}{lot.suffix}", title, caption, draw)


def _families(subject: Subject, factor: str) -> tuple[dict[str, Table], set[Any]]:
    """The conditions that differ in the factor alone, under the name that they share; and their base levels."""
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
    levels = [show_level(level, field) for level in ordered_levels(having(subject.compared, field), field)]
    series = [
        Series(name, style.look(index), {show_level(level, field): part for level, part in own.levels(field).items()})
        for index, (name, rows) in enumerate(subject.groups.items())
        if (own := having(rows, field))
    ]
    words = style.labels([in_words(field)], lines=1)[0]
    title = f"{style.title_of(subject.outcome)} and errors by {words}"
    caption = (
        f"{title}. Each level has worlds of its own, so the levels are not paired. {subject.note(intervals=False)} "
        "Lines are 95% intervals, and one world or graph gives none."
    )
    for suffix, part in style.in_parts(series):
        lot = Lot(suffix, levels, range(len(levels)), _row_height(len(part)))
        draw = partial(_dots, subject, lot, subject.headline, part, "", words.capitalize())
        yield Chart(f"by-{style.file_name(words)}{suffix}", title, caption, draw)


def _row_height(series: int) -> float:
    return max(0.36, 0.1 + 0.075 * series)


def _dots(
    subject: Subject, lot: Lot, metrics: Sequence[str], series: Sequence[Series], key: str, side: str
) -> PanelFigure:
    """`key` stands before each series' name in the legend, and `side` beside the rows' names."""
    names = lot.pick(lot.names)
    figure, panels = lot.panels(len(metrics))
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
    handles = [Line2D([], [], linestyle="none", markersize=5, **one.look) for one in series]
    texts = [f"{key}{one.name}" for one in series]
    if EPISODE_LAPSES[0] in metrics:
        parts = [rows for one in series for rows in one.rows.values()]
        marks.scale_lapses(panels[1:], (subject.estimate(rows, lapse) for rows in parts for lapse in EPISODE_LAPSES))
        handles, texts = [*handles, style.reference_key()], [*texts, "chance"]
    panels[0].set_ylabel(side)
    style.add_legend(figure, handles, texts)
    return figure


_MOST_COLUMNS = 7  # more would leave no room for the values
_ROW = 0.16  # inches
_FIRST = ("exploration_level", "task_level", "target_density", "corridor_width")


class Plane(NamedTuple):
    """Two settings, and the levels of each."""

    fields: tuple[str, str]
    rows: list[Any]
    columns: list[Any]


def heat_maps(subject: Subject) -> Iterator[Chart]:
    if not (plane := next(_planes(subject), None)):
        return
    groups = {name: own for name, rows in subject.groups.items() if (own := having(rows, *plane.fields))}
    values = {name: _grids(subject, rows, plane) for name, rows in groups.items()}
    down, across = style.labels(map(in_words, plane.fields), lines=1)
    caption = (
        f"{style.title_of(subject.outcome)} and the two error rates by {down} (rows) and {across} (columns). A cell "
        f"rests on few worlds, so read the trend. A dash is no value. {subject.note(intervals=False)}"
    )
    for suffix, part in style.in_parts(list(values), int(style.PAGE_HEIGHT / _ROW) // (len(plane.rows) + 1)):
        draw = partial(_heat_map, values, part, plane, subject.headline)
        yield Chart(f"heat-map{suffix}", f"By {down} and {across}", caption, draw)


def _planes(subject: Subject) -> Iterator[Plane]:
    """Runs on different suites have different settings, so both must vary over the same worlds."""
    fields = sorted(varying_settings(subject), key=lambda field: _FIRST.index(field) if field in _FIRST else 9)
    for pair in combinations(fields, 2):
        both = having(subject.compared, *pair)
        for down, across in (pair, pair[::-1]):
            plane = Plane((down, across), ordered_levels(both, down), ordered_levels(both, across))
            if len(plane.rows) > 1 and 1 < len(plane.columns) <= _MOST_COLUMNS:
                yield plane


def _grids(subject: Subject, table: Table, plane: Plane) -> Floats:
    """For each metric, a first row that stays empty for the condition's name, and then a row for each level."""
    grids = np.full((len(subject.headline), len(plane.rows) + 1, len(plane.columns)), np.nan)
    for group, part in table.split(*plane.fields):
        down, across = group.values()
        values = [subject.estimate(part, metric).value for metric in subject.headline]
        grids[:, plane.rows.index(down) + 1, plane.columns.index(across)] = values
    return grids


def _heat_map(values: Mapping[str, Floats], part: Sequence[str], plane: Plane, metrics: Sequence[str]) -> PanelFigure:
    block = len(plane.rows) + 1
    names = dict(zip(values, style.labels(values, lines=1), strict=True))
    tops = np.nan_to_num(np.array(list(values.values()))).max(axis=(0, 2, 3))
    ticks = style.labels(plane.columns, 12, 1)
    figure, panels = style.new_panels(0.8 + _ROW * block * len(part), len(metrics))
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
        axes.set(title=style.title_of(metric), xlabel=in_words(plane.fields[1]).capitalize(), yticks=[])
        axes.set_ylim(len(grid), 0)
        axes.spines[:].set_visible(False)
        axes.tick_params(length=0)
    rows = [text for name in part for text in (names[name], *style.labels(plane.rows, 12, 1))]
    panels[0].set_yticks(np.arange(len(rows)) + 0.5, rows, size=7)
    for label in panels[0].get_yticklabels()[::block]:
        label.set_fontweight("bold")
    return figure
