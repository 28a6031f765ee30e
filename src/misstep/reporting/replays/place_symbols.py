"""The symbols of a graph of places. `width` is that of a place's box, and (dx, dy) leads to another cell."""

from functools import cache
from math import hypot

from misstep.reporting.colours import INK, MAP, MUTED
from misstep.reporting.replays import symbols
from misstep.reporting.replays.symbols import Layer, Lettering, Point, Points, Shape, Symbol, box, head

HEIGHT = 34
GAP = 36
_EXIT_HEAD, _MOVE_HEAD = 6, 11


@cache
def place(width: int, visited: bool) -> Symbol:
    frame = Shape(box(width, HEIGHT, 6), MAP["observed" if visited else "unobserved"], MUTED, 1, not visited)
    return Symbol(Layer.PLACE, (frame,), Lettering(12.5, INK))


@cache
def occupied(width: int) -> Symbol:
    return Symbol(Layer.HERE, (Shape(box(width, HEIGHT, 6), None, INK, 2.6),))


def perch(width: int) -> Point:
    """Where the agent's dot stands: on the box's top edge, clear of the arrows from above and from the top left."""
    return -round((width + GAP) / 7), -(HEIGHT / 2 + 3)


def badge(width: int, state: str, letters: int) -> Symbol:
    """A place's tasks stand at its top right, and its untried exits at its bottom right."""
    return symbols.badge(state, letters, (width / 2 - 3, (HEIGHT / 2 + 3) * (1 if state == "untried" else -1)))


@cache
def halo(around: Symbol) -> Symbol:
    return Symbol(Layer.ARROW, (Shape(around.shapes[0].points, None, MAP["better"], 9),), at=around.at)


@cache
def route(width: int, dx: int, dy: int) -> Points:
    """A line from the edge of one box to the edge of another, bent to avoid the boxes between them where it can."""
    if (dx, dy) < (0, 0):
        x, y = dx * (width + GAP), dy * (HEIGHT + GAP)
        return tuple((round(u + x, 1), round(v + y, 1)) for u, v in reversed(route(width, -dx, -dy)))
    across, down = width + GAP, HEIGHT + GAP
    x, y = dx * across, dy * down

    def box_under(point: Point) -> tuple[int, int] | None:
        column, row = round(point[0] / across), round(point[1] / down)
        inside = abs(point[0] - column * across) < width / 2 + 3 and abs(point[1] - row * down) < HEIGHT / 2 + 3
        return (column, row) if inside else None

    def bent(bulge: float) -> list[Point]:
        lifts = ((part / 120, bulge * (1 - (part / 60 - 1) ** 4) / hypot(x, y)) for part in range(121))
        points = ((round(share * x + lift * y, 1), round(share * y - lift * x, 1)) for share, lift in lifts)
        return [point for point in points if box_under(point) not in ((0, 0), (dx, dy))]

    widest = across / 2 - 6 if abs(y) > 2 * abs(x) else down / 2 - 4  # so that it stays on the map
    bulges = (0, 15, -15, widest, -widest)
    points = min(map(bent, bulges), key=lambda points: sum(box_under(point) is not None for point in points))
    return (*points[:-3:6], points[-1])


@cache
def exit_line(width: int, dx: int, dy: int, colour: str, weight: float, layer: int) -> Symbol:
    """A line along an exit. Several can lie on one exit, so only the exit's own and a step's arrows have a head."""
    points = route(width, dx, dy)
    if layer not in (Layer.EXIT, Layer.ARROW):
        between_heads, _ = _cut_back(_cut_back(points, _EXIT_HEAD)[0][::-1], _EXIT_HEAD)
        return Symbol(layer, (Shape(between_heads, None, colour, weight),))
    shaft, arrowhead = _cut_back(points, _EXIT_HEAD if layer == Layer.EXIT else _MOVE_HEAD)
    return Symbol(layer, (Shape(shaft, None, colour, weight), Shape(arrowhead, colour)))


def _cut_back(line: Points, size: float) -> tuple[Points, Points]:
    """The line as far as the neck of an arrowhead of this size, and that arrowhead."""
    *points, tip = line
    while len(points) > 1 and hypot(tip[0] - points[-1][0], tip[1] - points[-1][1]) < size:
        points.pop()
    _, left, right = arrowhead = head(points[-1], tip, size)
    return (*points, (round((left[0] + right[0]) / 2, 1), round((left[1] + right[1]) / 2, 1))), arrowhead


def error_spot(width: int, dx: int, dy: int, order: int) -> Point:
    """Where an error is marked: near the start of its exit, or under the place if the agent did not move."""
    if not (dx or dy):
        return -width / 2 + 6 + 13 * order, HEIGHT / 2 + 3
    (x, y), (u, v) = route(width, dx, dy)[:2]
    ahead, aside = 7 / hypot(u - x, v - y), (0, 10, -10)[order] / hypot(u - x, v - y)
    return round(x + ahead * (u - x) - aside * (v - y)), round(y + ahead * (v - y) + aside * (u - x))
