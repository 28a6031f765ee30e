"""The symbols on a map, as outlines around a cell's centre. Lengths are pixels at full size, and y points down."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from math import cos, hypot, pi, sin
from typing import NamedTuple

from misstep.reporting.colours import INK, KINDS, MAP, MUTED, TASK_STATES

Point = tuple[float, float]
Points = tuple[Point, ...]

CELL = 60
WHITE = "#ffffff"
MOST_TIMES = 6  # a repeated move or error makes its symbol grow, up to this many times
_PALE = MAP["observed"], MAP["unobserved"], MAP["hidden"]
Layer = IntEnum("Layer", "HIDDEN UNOBSERVED OBSERVED EXIT PATH TARGET PLACE HERE ERROR ARROW HIDDEN_TASK TASK AGENT")


class Shape(NamedTuple):
    points: Points
    fill: str | None
    line: str | None = None
    width: float = 1
    dashed: bool = False


class Lettering(NamedTuple):
    size: float
    colour: str
    bold: bool = False


@dataclass(frozen=True, eq=False)
class Symbol:
    """Shapes drawn at the offset `at` from a cell's centre. However small the map, their scale stays above `least`."""

    layer: int
    shapes: tuple[Shape, ...] = ()
    lettering: Lettering | None = None
    at: Point = (0, 0)
    least: float = 0


NOTE = Symbol(Layer.HIDDEN)  # an invisible symbol, whose text appears when the reader points at its cell


def box(width: float, height: float, radius: float = 0) -> Points:
    """The outline of a rectangle around the origin, whose corners are rounded with this radius."""
    points = []
    for quarter, (right, down) in enumerate(((1, 1), (-1, 1), (-1, -1), (1, -1))):
        x, y = right * (width / 2 - radius), down * (height / 2 - radius)
        for part in range(6 if radius else 1):
            angle = (quarter + part / 5) * pi / 2
            points.append((round(x + radius * cos(angle), 1), round(y + radius * sin(angle), 1)))
    return (*points, points[0])


def disc(radius: float) -> Points:
    return box(2 * radius, 2 * radius, radius)


def head(before: Point, tip: Point, size: float) -> Points:
    """The outline of the head of an arrow that points from `before` to `tip`."""
    (x, y), length = tip, hypot(tip[0] - before[0], tip[1] - before[1])
    dx, dy = size * (x - before[0]) / length, size * (y - before[1]) / length
    return tip, *((round(x - dx - side * dy, 1), round(y - dy + side * dx, 1)) for side in (-0.55, 0.55))


@cache
def floor(kind: str) -> Symbol:
    layer = {"observed": Layer.OBSERVED, "unobserved": Layer.UNOBSERVED, "wall": Layer.UNOBSERVED}.get(kind)
    return Symbol(layer or Layer.HIDDEN, (Shape(box(CELL - 1.4, CELL - 1.4), MAP[kind]),))


@cache
def target(width: float = 0.88 * CELL, height: float = 0.88 * CELL, colour: str = MAP["target"]) -> Symbol:
    return Symbol(Layer.TARGET, (Shape(box(width, height, 8), None, colour, 3),))


@cache
def error(kind: str, at: Point = (0, 0), times: int = 1) -> Symbol:
    radius = 4.8 + 0.6 * times
    far = 1.3 * radius
    diamond = (0, -far), (far, 0), (0, far), (-far, 0), (0, -far)
    outline = {"exploration": disc(radius), "exploitation": box(1.8 * radius, 1.8 * radius), "both": diamond}[kind]
    return Symbol(Layer.ERROR, (Shape(outline, KINDS[kind], WHITE),), at=at, least=0.45)


@cache
def walked(dx: int, dy: int, times: int) -> Symbol:
    return Symbol(Layer.PATH, (Shape(((0, 0), (CELL * dx, CELL * dy)), None, MAP["path"], 1.1 + 1.1 * times),))


@cache
def arrow(dx: int, dy: int, colour: str, reach: float = 41) -> Symbol:
    side = ((6, 2.4), (reach - 14, 2.4), (reach - 14, 9), (reach, 0))
    outline = (*side, *((ahead, -aside) for ahead, aside in reversed(side)), side[0])
    points = tuple((dx * ahead - dy * aside, dy * ahead + dx * aside) for ahead, aside in outline)
    return Symbol(Layer.ARROW, (Shape(points, colour, WHITE, 0.8),), least=0.4)


@cache
def task(state: str, is_goal: bool = False, letters: int = 1) -> Symbol:
    fill, line, ink = TASK_STATES[state]
    hidden = state == "undiscovered"
    frame = Shape(box(44, 31, 6), fill, line, 3.8 if is_goal else 1, hidden)
    lettering = Lettering({1: 22, 2: 22, 3: 19}.get(letters, 12.5), ink, True)
    return Symbol(Layer.HIDDEN_TASK if hidden else Layer.TASK, (frame,), lettering, least=0.38)


@cache
def badge(state: str, letters: int = 2, at: Point = (0, 0), least: float = 0) -> Symbol:
    """A small label for a task in this state, or for the exits that are "untried"."""
    fill, line, ink = TASK_STATES.get(state, (MAP["unobserved"], MUTED, INK))
    return Symbol(Layer.TASK, (Shape(box(10 + 7 * letters, 17, 8), fill, line),), Lettering(12, ink, True), at, least)


@cache
def agent(at: Point = (0, 0), radius: float = 11) -> Symbol:
    return Symbol(Layer.AGENT, (Shape(disc(radius), INK, WHITE, 2),), at=at, least=0.45)


@cache
def start(at: Point = (0, 0)) -> Symbol:
    return Symbol(Layer.ERROR, (Shape(disc(5.5), WHITE, INK, 1.3),), at=at, least=0.4)


@cache
def sample(symbol: Symbol) -> Symbol:
    """The symbol as a legend shows it: centred, and at most 16 pixels across."""
    xs, ys = zip(*(point for shape in symbol.shapes for point in shape.points), strict=True)
    scale = min(1, 16 / max(max(xs) - min(xs), max(ys) - min(ys)))
    middle_x, middle_y = (max(xs) + min(xs)) / 2, (max(ys) + min(ys)) / 2
    shapes = (
        shape._replace(
            points=tuple((round(scale * (x - middle_x), 1), round(scale * (y - middle_y), 1)) for x, y in shape.points),
            line=MAP["unknown"] if shape.line is None and shape.fill in _PALE else shape.line,
            width=max(1, 0.6 * shape.width),
        )
        for shape in symbol.shapes
    )
    return Symbol(symbol.layer, tuple(shapes))


ERROR_NAMES = {"exploration": "exploration error", "exploitation": "exploitation error", "both": "error of both kinds"}
COMMON_LEGEND = {
    "agent": agent(radius=7),
    "start": start(),
    **{name: error(kind) for kind, name in ERROR_NAMES.items()},
    "better move": arrow(1, 0, MAP["better"], 30),
    "target": target(),
}
