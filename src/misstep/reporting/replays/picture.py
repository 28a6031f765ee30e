"""One step of an episode as a picture: the map, the verdict, the tasks and the scores, as in the page's replay."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, pairwise
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from misstep.reporting.colours import INK, KINDS, MAP, MUTED, TASK_STATES, WASTED
from misstep.reporting.figures import style
from misstep.reporting.replays.episodes import Replay, Replayable, drawer_of, replay
from misstep.reporting.replays.payload import outcome
from misstep.reporting.replays.sketch import Board, Drawer, Mark
from misstep.reporting.replays.symbols import Point, Shape, Symbol, sample

_SHAPES = {"exploration": "o", "exploitation": "s", "both": "D"}
_MARGIN, _TITLE, _GAP, _TEXT_LINE = 0.25, 0.35, 0.12, 0.125  # inches
_FULL = style.WIDTH - 2 * _MARGIN
_HALF = _FULL / 2 - _GAP
_LETTERS_AN_INCH = 17.5
_MOST_TASKS_BESIDE = 16
_MOST_LINES_READ = 10
KEY_LINE = 0.165  # inches
_PIXEL = 0.6  # in points, where a symbol is at its full size
_SMALLEST_LETTERS = 2.5  # points


class _Panel(NamedTuple):
    """A part of the picture. Lengths are in inches, and the pads leave room for an axis's labels."""

    height: float
    draw: Callable[[Axes], None]
    left_pad: float = 0
    bottom_pad: float = 0


def episode_figure(episode: Replayable, step: int) -> Figure:
    drawer, row = drawer_of(episode.world), episode.row
    played, board = replay(episode, drawer), drawer.board
    pixels = board.columns * board.cell[0], board.rows * board.cell[1]
    # A small map has the rest beside it, and a large one under it.
    is_small = max(pixels) <= (1300 if board.axes else 520) and len(drawer.tasks) <= _MOST_TASKS_BESIDE
    width = _HALF if is_small else _FULL
    marks = [*board.hidden, *played.sketch.marks_at(step)]
    height = min(width * pixels[1] / pixels[0], 1.1 * width, pixels[1] / 90)
    drawn = _Panel(height, partial(paint_map, board=board, marks=marks), 0, 0.15 * bool(board.axes))
    states = [played.sketch.state_at(number, step) for number in range(len(drawer.tasks))]
    rest = [*_words(played, step, width), _Panel(0.7, partial(_draw_scores, played=played, step=step), 0.3, 0.32)]
    if graph := drawer.graph:
        draw = partial(_draw_graph, graph=graph, drawer=drawer, states=states)
        rest.append(_Panel(min(graph["height"] / 140, 2.2 if is_small else 5), draw))
    keys = [_key(_task_key(drawer, states)), _key(list(board.legend.items()))]
    bands = [[[drawn], rest]] if is_small else [[[drawn, *rest]]]
    figure = _stacked([*bands, [keys]])
    name, place = (style.labels([text], 36, 1)[0] for text in (row["condition"], row["world_id"]))
    when = f"{outcome(row)}, {row['steps']:,} steps" if step == row["steps"] else f"step {step:,} of {row['steps']:,}"
    x, y = _MARGIN / style.WIDTH, 1 - 0.1 / figure.get_figheight()
    figure.suptitle(f"{name} on {place}: {when}", size=8.5, weight="bold", x=x, y=y, ha="left", wrap=True)
    return figure


def _stacked(bands: list[list[list[_Panel]]]) -> Figure:
    """A figure of bands, one under the other. Each band has one or two columns of panels."""
    placed, top = [], _TITLE
    for columns in bands:
        width, bottoms = _FULL if len(columns) == 1 else _HALF, []
        for number, panels in enumerate(columns):
            y = top
            for panel in panels:
                left = _MARGIN + number * (_FULL - _HALF) + panel.left_pad
                placed.append((panel, left, y + panel.height, width - panel.left_pad))
                y += panel.height + panel.bottom_pad + _GAP
            bottoms.append(y)
        top = max(bottoms)
    figure = Figure(figsize=(style.WIDTH, top))
    for panel, left, bottom, width in placed:
        panel.draw(figure.add_axes((left / style.WIDTH, 1 - bottom / top, width / style.WIDTH, panel.height / top)))
    return figure


def _task_key(drawer: Drawer, states: list[str]) -> list[tuple[str, Symbol | None]]:
    names = style.labels([task["name"] for task in drawer.tasks], 44, 1)
    return [
        (f"{number + 1} · {name}{' (goal)' * (number == drawer.goal)}", drawer.board.legend.get(f"task {state}"))
        for number, (name, state) in enumerate(zip(names, states, strict=True))
        if drawer.graph or state != "undiscovered" or number == drawer.goal
    ]


def _key(entries: list[tuple[str, Any]]) -> _Panel:
    columns = int(_FULL / (0.22 + max(len(text) for text, _ in entries) / 19))
    return _Panel(KEY_LINE * ceil(len(entries) / columns), partial(paint_key, entries=entries, columns=columns))


def _words(played: Replay, step: int, width: float) -> Iterator[_Panel]:
    def paragraph(text: str, **font: Any) -> _Panel:
        letters = int(width * _LETTERS_AN_INCH)
        lines = [line for part in text.split("\n") for line in textwrap.wrap(part, letters)]
        lines[_MOST_LINES_READ:] = ["…"] * (len(lines) > _MOST_LINES_READ)

        def draw(axes: Axes) -> None:
            axes.text(0, 1, "\n".join(lines), size=7, va="top", **font)
            axes.set_axis_off()

        return _Panel(_TEXT_LINE * len(lines), draw, 0, -_GAP / 2)

    if step:
        verdict, move = played.verdicts[step - 1], style.labels([played.moves[step - 1]], 40, 1)[0]
        yield paragraph(f"Move {step:,}, {move}: {verdict.name}", color=KINDS.get(verdict.kind, INK), weight="bold")
        yield paragraph(" ".join(verdict.lines))
    if played.texts and (text := played.texts[max(0, step - 1)]):
        yield paragraph(f"Read {'before the move' if step else 'at the start'}: {text}", color=MUTED)


def _draw_graph(axes: Axes, graph: dict[str, Any], drawer: Drawer, states: list[str]) -> None:
    wide, high = size_of(axes)
    height, columns = max(graph["height"], 240), max(graph["columns"], 3.5)
    size = min(7, 13 * high / height, 0.36 * wide / columns)
    for _, spots in graph["links"]:
        bends = [bend for (x, y), (u, v) in pairwise(spots) for bend in ((x, (y + v) / 2), (u, (y + v) / 2), (u, v))]
        curve = Path([spots[0], *bends], [Path.MOVETO, *[Path.CURVE4] * len(bends)])
        axes.add_patch(PathPatch(curve, fill=False, edgecolor=MAP["path"], linewidth=size / 10))

    def label(spot: Any, text: str, scale: float, ink: str, **box: Any) -> None:
        frame = {"boxstyle": "round,pad=0.3", "linewidth": size / 12, **box}
        axes.text(spot[0], spot[1], text, color=ink, size=scale * size, ha="center", va="center", bbox=frame)

    for text, spot in graph["gates"]:
        label(spot, text, 0.62, MUTED, facecolor="white", edgecolor=MAP["path"])
    room = int(1.4 * wide / columns / size) - 2
    for number, (task, state, spot) in enumerate(zip(drawer.tasks, states, graph["tasks"], strict=True)):
        fill, line, ink = TASK_STATES[state]
        text = f"{number + 1} · {style.labels([task['name']], room, 2)[0]}" if room >= 4 else str(number + 1)
        heavy = {"linewidth": size / 3.5} if number == drawer.goal else {}
        label(spot, text, 1, ink, facecolor=fill, edgecolor=INK if heavy else line, **heavy)
    axes.set(xlim=(-columns / 2, columns / 2), ylim=((graph["height"] + height) / 2, (graph["height"] - height) / 2))
    axes.set_axis_off()


def _draw_scores(axes: Axes, played: Replay, step: int) -> None:
    stale = [0, *played.stale[:step]]
    wasted = sum(steps for last, steps in played.wasted.items() if last <= step)
    axes.plot(stale, color=MUTED, linewidth=0.9)
    for kind, colour in KINDS.items():
        steps = [at for at, verdict in enumerate(played.verdicts[:step], 1) if verdict.kind == kind]
        look: dict[str, Any] = {"marker": _SHAPES[kind], "color": colour, "markersize": 3.5, "mec": "white", "mew": 0.3}
        axes.plot(steps, [stale[at] for at in steps], clip_on=False, linestyle="none", **look)
    axes.set(xlim=(0, max(1, len(played.stale))), ylim=(0, max(3, *stale) * 1.3), xlabel="Step", ylabel="Stale score")
    text = f"Wasted steps, counted on arrival: {wasted:,}"
    axes.text(1, 1, text, transform=axes.transAxes, ha="right", va="top", c=WASTED, size=7)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))


def size_of(axes: Axes) -> Point:
    """The width and the height of the axes, in points."""
    return 72 * axes.bbox.width / axes.figure.dpi, 72 * axes.bbox.height / axes.figure.dpi


def paint_map(axes: Axes, board: Board, marks: Iterable[Mark]) -> None:
    """Paints the marks as large as fits the axes, whose unit is one cell."""
    width, height = size_of(axes)
    scale = min(width / board.columns / board.cell[0], height / board.rows / board.cell[1])
    left, top, down = board.axes or (0, 0, 1)

    def centre(cell: int) -> Point:
        row, column = divmod(cell, board.columns)
        return left + column, top + down * row

    pixel = 1 / board.cell[0], down / board.cell[1]
    _paint(axes, [(symbol, centre(cell), text) for symbol, cell, text in marks], pixel, scale)
    axes.set(xlim=(left - 0.5, left + board.columns - 0.5), ylim=(top + down * (board.rows - 0.5), top - down / 2))
    axes.set(aspect=board.cell[1] / board.cell[0], facecolor=board.ground, anchor="N")
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0, labelsize=6.5)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
        axis.set_visible(board.axes is not None)


def paint_key(axes: Axes, entries: Sequence[tuple[str, Symbol | None]], columns: int) -> None:
    """Paints a legend of texts and their symbols, from the top of the axes."""
    width, height = size_of(axes)
    marks = []
    for number, (text, symbol) in enumerate(entries):
        x, y = 5 + width / columns * (number % columns), 72 * KEY_LINE * (number // columns + 0.5)
        axes.text(x + 8, y, text, size=6.5, va="center")
        marks += [(sample(symbol), (x, y), "")] if symbol else []
    _paint(axes, marks, (_PIXEL, _PIXEL), _PIXEL)
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()


def _paint(axes: Axes, marks: list[tuple[Symbol, Point, str]], pixel: Point, scale: float) -> None:
    """Paints the marks. One pixel of a symbol is `pixel` long in the axes' units, and `scale` long in points."""
    for layer, members in groupby(sorted(marks, key=lambda mark: mark[0].layer), lambda mark: mark[0].layer):
        outlines, shapes, widths = [], list[Shape](), []
        for symbol, centre, text in members:
            middle, grown = np.multiply(symbol.at, pixel) + centre, max(1, symbol.least * _PIXEL / scale)
            outlines += [middle + grown * np.multiply(shape.points, pixel) for shape in symbol.shapes]
            widths += [grown * scale * shape.width for shape in symbol.shapes]
            shapes += symbol.shapes
            if symbol.lettering and (size := 0.92 * grown * scale * symbol.lettering.size) >= _SMALLEST_LETTERS:
                font = {"size": size, "color": symbol.lettering.colour, "zorder": layer + 0.5, "linespacing": 1}
                axes.text(middle[0], middle[1], text, font, ha="center", va="center")
        if shapes:
            painted = PolyCollection(outlines, closed=False, linewidths=widths, zorder=layer, capstyle="round")
            painted.set_facecolor([shape.fill or "none" for shape in shapes])
            painted.set_edgecolor([shape.line or "none" for shape in shapes])
            painted.set(linestyle=["--" if shape.dashed else "-" for shape in shapes], clip_on=False)
            axes.add_collection(painted)
