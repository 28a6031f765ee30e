"""Draws an episode as the graph of the places known so far. The graph is laid out once, so that no place moves."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from math import hypot
from typing import Any

from misstep.core.exit_graph import Exits
from misstep.core.scene import ReadyTask, Scene
from misstep.core.scene_knowledge import SceneKnowledge
from misstep.io.text import listed, printable
from misstep.reporting.colours import INK, KINDS, MAP, MUTED
from misstep.reporting.replays import symbols
from misstep.reporting.replays.place_layout import is_dense, labels, lay_out, line_length
from misstep.reporting.replays.sketch import Board, Mark, Sketch
from misstep.reporting.replays.symbols import NOTE, Layer, Lettering, Point, Points, Shape, Symbol, box, head
from misstep.store.episodes import Step

_MOST_LISTED = 12
_MOST_ARROWS = 4
_TOO_DENSE = "The exits are too many to draw, so they are left out. Point at a place to read them."
# In the symbols below, `width` is that of a place's box, and (dx, dy) leads from its cell to another.
_HEIGHT = 34
_GAP = 36
_EXIT_HEAD, _MOVE_HEAD = 6, 11


@cache
def _place_box(width: int, visited: bool) -> Symbol:
    frame = Shape(box(width, _HEIGHT, 6), MAP["observed" if visited else "unobserved"], MUTED, 1, not visited)
    return Symbol(Layer.PLACE, (frame,), Lettering(12.5, INK))


@cache
def _occupied(width: int) -> Symbol:
    return Symbol(Layer.HERE, (Shape(box(width, _HEIGHT, 6), None, INK, 2.6),))


def perch(width: int) -> Point:
    """Where the agent's dot stands: on the box's top edge, clear of the arrows from above and from the top left."""
    return -round((width + _GAP) / 7), -(_HEIGHT / 2 + 3)


def _place_badge(width: int, state: str, letters: int) -> Symbol:
    """A badge on a place's box: at the top right for its tasks, and at the bottom right for its untried exits."""
    return symbols.badge(state, letters, (width / 2 - 3, (_HEIGHT / 2 + 3) * (1 if state == "untried" else -1)))


@cache
def _halo(around: Symbol) -> Symbol:
    return Symbol(Layer.ARROW, (Shape(around.shapes[0].points, None, MAP["better"], 9),), at=around.at)


@cache
def route(width: int, dx: int, dy: int) -> Points:
    """A line from the edge of one box to the edge of another, bent to avoid the boxes between them where it can."""
    if (dx, dy) < (0, 0):
        x, y = dx * (width + _GAP), dy * (_HEIGHT + _GAP)
        return tuple((round(u + x, 1), round(v + y, 1)) for u, v in reversed(route(width, -dx, -dy)))
    across, down = width + _GAP, _HEIGHT + _GAP
    x, y = dx * across, dy * down

    def box_under(point: Point) -> tuple[int, int] | None:
        column, row = round(point[0] / across), round(point[1] / down)
        inside = abs(point[0] - column * across) < width / 2 + 3 and abs(point[1] - row * down) < _HEIGHT / 2 + 3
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
def _exit_line(width: int, dx: int, dy: int, colour: str, weight: float, layer: int) -> Symbol:
    """A line along an exit. Several can lie on one exit, so only the exit's own and a step's arrows have a head."""
    points = route(width, dx, dy)
    if layer not in (Layer.EXIT, Layer.ARROW):
        between_heads, _ = _cut_back(_cut_back(points, _EXIT_HEAD)[0][::-1], _EXIT_HEAD)
        return Symbol(layer, (Shape(between_heads, None, colour, weight),))
    shaft, arrowhead = _cut_back(points, _EXIT_HEAD if layer == Layer.EXIT else _MOVE_HEAD)
    return Symbol(layer, (Shape(shaft, None, colour, weight), Shape(arrowhead, colour)))


def _cut_back(line: Points, size: float) -> tuple[Points, Points]:
    """Shortens the line to make room for an arrowhead of this size. Returns the line and the arrowhead."""
    *points, tip = line
    while len(points) > 1 and hypot(tip[0] - points[-1][0], tip[1] - points[-1][1]) < size:
        points.pop()
    _, left, right = arrowhead = head(points[-1], tip, size)
    return (*points, (round((left[0] + right[0]) / 2, 1), round((left[1] + right[1]) / 2, 1))), arrowhead


def _error_spot(width: int, dx: int, dy: int, order: int) -> Point:
    """Where an error is marked: near the start of its exit, or under the place if the agent did not move."""
    if not (dx or dy):
        return -width / 2 + 6 + 13 * order, _HEIGHT / 2 + 3
    (x, y), (u, v) = route(width, dx, dy)[:2]
    ahead, aside = 7 / hypot(u - x, v - y), (0, 10, -10)[order] / hypot(u - x, v - y)
    return round(x + ahead * (u - x) - aside * (v - y)), round(y + ahead * (v - y) + aside * (u - x))


_LEGEND = {
    **symbols.COMMON_LEGEND,
    "better place to go": symbols.target(colour=MAP["better"]),
    "visited": _place_box(44, True),
    "named, not visited": _place_box(44, False),
    "exit": _exit_line(44, 1, 0, MAP["path"], 1.2, Layer.EXIT),
    "?2: two untried exits": symbols.badge("untried"),
    **{f"task {state}": symbols.badge(state) for state in ("ready", "achieved")},
}


class PlacesDrawer:
    graph: dict[str, Any] | None = None

    def __init__(self, scenes: Sequence[Scene]) -> None:
        places = list(dict.fromkeys(place for scene in scenes for place in _named(scene) if place is not None))
        exits = list(dict.fromkeys(_exits(scenes)))
        self._spots, self._dense = lay_out(places, exits), is_dense(exits)
        letters = line_length(places)
        self._labels = labels(places, letters)
        self._width = 14 + 7 * letters
        names = [name for scene in scenes for name in (*(task.name for task in scene.ready or ()), *scene.achieved)]
        self._numbers = {name: number for number, name in enumerate(dict.fromkeys([*names, scenes[0].goal]))}
        self.tasks: list[dict[str, Any]] = [{"name": printable(name)} for name in self._numbers]
        self.goal = self._numbers[scenes[0].goal]
        columns, rows = (1 + max(spot[axis] for spot in self._spots.values()) for axis in (0, 1))
        cell = self._width + _GAP, _HEIGHT + _GAP
        self.board = Board(columns, rows, cell, symbols.WHITE, None, _LEGEND, note=_TOO_DENSE * self._dense)
        self._cells = {place: y * columns + x for place, (x, y) in self._spots.items()}
        self._scenes = scenes
        self._before: Exits = {}  # the exits of the place where the next move is made
        self._badges: dict[tuple[str, str], Symbol] = {}  # the latest badge for each place and state

    def cell_of(self, observation: Scene) -> int:
        return self._cells[observation.place]

    def move_name(self, move: str | None) -> str:
        return "no readable action" if move is None else f"“{printable(move)}”"

    def draw_known(self, sketch: Sketch, known: SceneKnowledge, step: Step | None) -> None:
        scene, here = known.latest, sketch.path[-1]
        sketch.flash(_occupied(self._width), here)
        sketch.flash(symbols.agent(perch(self._width), 7.5), here)
        if step is None:
            sketch.keep(symbols.start(perch(self._width)), here)
        before = self._scenes[max(0, scene.step - 1)].place
        for place in dict.fromkeys([before, *_named(scene)]):
            if place is not None and sketch.is_new(f"place {place}", place in known.numbers):
                mark = _place_box(self._width, place in known.numbers), self._cells[place], self._labels[place]
                sketch.show(("place", place), [mark])
                sketch.keep(NOTE, self._cells[place], printable(place))
        for place in dict.fromkeys([before, scene.place, *(link[0] for link in scene.links)]):
            if sketch.is_new(f"exits {place}", exits := known.ways.exits_of(place)):
                sketch.show(("exits", place), self._exit_marks(place, exits))
        fars = () if self._dense else known.ways.exits_of(scene.place).values()
        sketch.show("ways on", self._lines(scene.place, fars, MUTED, 1.3, Layer.TARGET))
        if sketch.is_new("ready", known.ready) or scene.achieved:
            self._draw_tasks(sketch, known)
        self._before = known.ways.exits_of(scene.place)

    def draw_targets(self, sketch: Sketch, targets: Iterable[str]) -> None:
        symbol = symbols.target(self._width + 6, _HEIGHT + 6)
        sketch.show("targets", [(symbol, self._cells[place], "") for place in sorted(targets)])

    def draw_move(self, sketch: Sketch, before: Scene, step: Step) -> None:
        (here, there), kind = sketch.path[-2:], step.verdict.kind
        shift = self._shift(before.place, step.observation.place)
        if kind:
            self._draw_better(sketch, before.place, step.sound_moves)
            at = _error_spot(self._width, *shift, sketch.order((here, there), kind))
            sketch.keep(symbols.error(kind, at, sketch.count((here, at))), here)
        if here != there:
            sketch.flash(_exit_line(self._width, *shift, KINDS[kind] if kind else INK, 3.5, Layer.ARROW), here)
        if here != there and not self._dense:
            weight = 1.7 + 0.4 * sketch.count((here, there))
            sketch.keep(_exit_line(self._width, *shift, MAP["path"], weight, Layer.PATH), here)

    def _draw_better(self, sketch: Sketch, place: str, moves: Sequence[str]) -> None:
        fars = [self._before.get(move, place) for move in moves]
        elsewhere = dict.fromkeys(far for far in fars if far is not None and far != place)
        if len(elsewhere) <= _MOST_ARROWS:
            for symbol, cell, _ in self._lines(place, elsewhere, MAP["better"], 3.5, Layer.ARROW):
                sketch.flash(symbol, cell)
        else:
            for far in elsewhere:
                sketch.flash(symbols.target(self._width + 13, _HEIGHT + 13, MAP["better"]), self._cells[far])
        for state, is_better in (("untried", None in fars), ("ready", place in fars)):
            if is_better and (badge := self._badges.get((place, state))):
                sketch.flash(_halo(badge), self._cells[place])

    def _exit_marks(self, place: str, exits: Exits) -> Iterator[Mark]:
        cell = self._cells[place]
        if not self._dense:
            yield from self._lines(place, exits.values(), MAP["path"], 0.9, Layer.EXIT)
        if leading := [_exit_text(action, far) for action, far in exits.items() if far is not None]:
            yield NOTE, cell, printable(f"Exits: {listed(leading, _MOST_LISTED)}.")
        if untried := [action for action, far in exits.items() if far is None]:
            yield NOTE, cell, printable(f"Untried: {listed(untried, _MOST_LISTED)}.")
            yield self._badge(place, "untried", f"?{len(untried)}")

    def _draw_tasks(self, sketch: Sketch, known: SceneKnowledge) -> None:
        ways: dict[str, list[ReadyTask]] = {}
        for task in known.ready:
            ways.setdefault(task.name, []).append(task)
        badges: dict[str, dict[str, list[int]]] = {}
        for name, number in self._numbers.items():
            if name in ways:
                if name in known.latest.achieved:  # it was just achieved, and is ready again
                    sketch.set_task(number, "achieved", [], "")
                state, places = "ready", [task.place for task in ways[name] if task.place is not None]
                how = listed([_how(task) for task in ways[name]], _MOST_ARROWS)
            elif name in known.achieved:
                state, places = "achieved", [self._scenes[known.achieved[name]].place]
                how = f"at step {known.achieved[name]:,}"
            elif number in sketch.tasks:
                state, places, how = "waiting", [], "no longer ready"
            else:
                continue
            sketch.set_task(number, state, [self._cells[place] for place in places], printable(how))
            for place in dict.fromkeys(places):
                badges.setdefault(place, {}).setdefault(state, []).append(number + 1)
        marks = []
        for place, states in badges.items():
            first, *others = states[state := "ready" if "ready" in states else "achieved"]
            marks.append(self._badge(place, state, f"{first}{'+' * bool(others)}"))
        sketch.show("tasks", marks)

    def _badge(self, place: str, state: str, text: str) -> Mark:
        badge = self._badges[place, state] = _place_badge(self._width, state, len(text))
        return badge, self._cells[place], text

    def _lines(self, place: str, fars: Iterable[str | None], colour: str, weight: float, layer: int) -> Iterator[Mark]:
        for far in fars:
            if far is not None and far != place:
                line = _exit_line(self._width, *self._shift(place, far), colour, weight, layer)
                yield line, self._cells[place], ""

    def _shift(self, place: str, far: str) -> tuple[int, int]:
        (x, y), (u, v) = self._spots[place], self._spots[far]
        return u - x, v - y


def _named(scene: Scene) -> Iterator[str | None]:
    yield scene.place
    yield from (scene.exits or {}).values()
    yield from (place for start, _, far in scene.links for place in (start, far))
    yield from (task.place for task in scene.ready or ())


def _exits(scenes: Sequence[Scene]) -> Iterator[tuple[str, str, str]]:
    told = (link for one in scenes for link in (*((one.place, *way) for way in (one.exits or {}).items()), *one.links))
    taken = ((before.place, after.action or "", after.place) for before, after in pairwise(scenes))
    return (
        (start, action, far) for way in (told, taken) for start, action, far in way if far is not None and far != start
    )


def _exit_text(action: str, far: str) -> str:
    return action if f" {action}".endswith(f" {far}") else f"{action} → {far}"


def _how(task: ReadyTask) -> str:
    where = "anywhere" if task.place is None else f"at {task.place}"
    return f"on arriving {where}" if task.action is None else f"“{task.action}” {where}"
