"""Draws an episode of scenes as the graph known so far. It is laid out once, for all that the episode comes to know."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from misstep.core.exit_graph import Exits
from misstep.core.scene import ReadyTask, Scene
from misstep.core.scene_knowledge import SceneKnowledge
from misstep.io.text import listed, printable
from misstep.reporting.colours import INK, KINDS, MAP, MUTED
from misstep.reporting.replays import place_symbols as shapes
from misstep.reporting.replays import symbols
from misstep.reporting.replays.place_layout import is_dense, labels, lay_out, line_length
from misstep.reporting.replays.sketch import Board, Mark, Sketch
from misstep.reporting.replays.symbols import NOTE, Layer, Symbol
from misstep.store.episodes import Step

_MOST_LISTED = 12
_MOST_ARROWS = 4
_TOO_DENSE = "The exits are too many to draw, so they are left out. Point at a place to read them."
_LEGEND = {
    **symbols.COMMON_LEGEND,
    "better place to go": symbols.target(colour=MAP["better"]),
    "visited": shapes.place(44, True),
    "named, not visited": shapes.place(44, False),
    "exit": shapes.exit_line(44, 1, 0, MAP["path"], 1.2, Layer.EXIT),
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
        cell = self._width + shapes.GAP, shapes.HEIGHT + shapes.GAP
        self.board = Board(columns, rows, cell, symbols.WHITE, None, _LEGEND, note=_TOO_DENSE * self._dense)
        self._cells = {place: y * columns + x for place, (x, y) in self._spots.items()}
        self._scenes = scenes
        self._before: Exits = {}  # those of the place where the next move is made
        self._badges: dict[tuple[str, str], Symbol] = {}  # the latest of each place and state

    def cell_of(self, observation: Scene) -> int:
        return self._cells[observation.place]

    def move_name(self, move: str | None) -> str:
        return "no readable action" if move is None else f"“{printable(move)}”"

    def draw_known(self, sketch: Sketch, known: SceneKnowledge, step: Step | None) -> None:
        scene, here = known.latest, sketch.path[-1]
        sketch.flash(shapes.occupied(self._width), here)
        sketch.flash(symbols.agent(shapes.perch(self._width), 7.5), here)
        if step is None:
            sketch.keep(symbols.start(shapes.perch(self._width)), here)
        before = self._scenes[max(0, scene.step - 1)].place
        for place in dict.fromkeys([before, *_named(scene)]):
            if place is not None and sketch.is_new(f"place {place}", place in known.numbers):
                mark = shapes.place(self._width, place in known.numbers), self._cells[place], self._labels[place]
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
        symbol = symbols.target(self._width + 6, shapes.HEIGHT + 6)
        sketch.show("targets", [(symbol, self._cells[place], "") for place in sorted(targets)])

    def draw_move(self, sketch: Sketch, before: Scene, step: Step) -> None:
        (here, there), kind = sketch.path[-2:], step.verdict.kind
        shift = self._shift(before.place, step.observation.place)
        if kind:
            self._draw_better(sketch, before.place, step.sound_moves)
            at = shapes.error_spot(self._width, *shift, sketch.order((here, there), kind))
            sketch.keep(symbols.error(kind, at, sketch.count((here, at))), here)
        if here != there:
            sketch.flash(shapes.exit_line(self._width, *shift, KINDS[kind] if kind else INK, 3.5, Layer.ARROW), here)
        if here != there and not self._dense:
            weight = 1.7 + 0.4 * sketch.count((here, there))
            sketch.keep(shapes.exit_line(self._width, *shift, MAP["path"], weight, Layer.PATH), here)

    def _draw_better(self, sketch: Sketch, place: str, moves: Sequence[str]) -> None:
        fars = [self._before.get(move, place) for move in moves]
        elsewhere = dict.fromkeys(far for far in fars if far is not None and far != place)
        if len(elsewhere) <= _MOST_ARROWS:
            for symbol, cell, _ in self._lines(place, elsewhere, MAP["better"], 3.5, Layer.ARROW):
                sketch.flash(symbol, cell)
        else:
            for far in elsewhere:
                sketch.flash(symbols.target(self._width + 13, shapes.HEIGHT + 13, MAP["better"]), self._cells[far])
        for state, is_better in (("untried", None in fars), ("ready", place in fars)):
            if is_better and (badge := self._badges.get((place, state))):
                sketch.flash(shapes.halo(badge), self._cells[place])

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
                if name in known.latest.achieved:  # and it can be done again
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
        badge = self._badges[place, state] = shapes.badge(self._width, state, len(text))
        return badge, self._cells[place], text

    def _lines(self, place: str, fars: Iterable[str | None], colour: str, weight: float, layer: int) -> Iterator[Mark]:
        for far in fars:
            if far is not None and far != place:
                yield (
                    shapes.exit_line(self._width, *self._shift(place, far), colour, weight, layer),
                    self._cells[place],
                    "",
                )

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
