"""Heat maps over two settings of the worlds: exploration level and task level, or density and corridor width."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from misstep.analysis.metrics import METRICS
from misstep.analysis.table import Floats, Table
from misstep.reporting.colours import BLUE, GREEN, INK, VERMILION
from misstep.reporting.figures import style
from misstep.reporting.figures.layout import PanelFigure
from misstep.reporting.figures.style import Chart
from misstep.reporting.levels import having, in_words, ordered_levels, varying_settings
from misstep.reporting.subject import Subject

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
