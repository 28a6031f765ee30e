"""Draws Minigrid: the cells that were ever in view, with what they hold now."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from misstep.core.scene import Scene
from misstep.envs.minigrid.board import each, point_of
from misstep.envs.minigrid.knowledge import MinigridKnowledge
from misstep.envs.minigrid.map import MinigridMap
from misstep.envs.minigrid.scenes import FLOOR, FORWARD, LEFT, RIGHT, WALL, action_named
from misstep.envs.minigrid.targets import MinigridTask
from misstep.io.text import printable
from misstep.reporting.colours import BLUE, GREEN, INK, KINDS, MAP
from misstep.reporting.replays import symbols
from misstep.reporting.replays.sketch import Board, Mark, Shift, Sketch, draw_step
from misstep.reporting.replays.symbols import NOTE, WHITE, Layer, Points, Shape, Symbol, box, disc
from misstep.store.episodes import Step

_AHEAD = (1, 0), (0, 1), (-1, 0), (0, -1)  # the shift to the cell ahead, for each way of facing
_COLOURS = {"red": "#d7301f", "green": GREEN, "blue": BLUE, "purple": "#7b3fb5", "yellow": "#e6c700", "grey": "#8a8f98"}


@cache
def _thing(kind: str, colour: str = "grey", state: str = "", held: bool = False) -> Symbol:
    ink = _COLOURS.get(colour, GREEN)
    bow = tuple((x - 11, y) for x, y in disc(8))
    shapes = {
        "ball": [Shape(disc(16), ink, INK, 1.5), Shape(tuple((x - 5, y - 5) for x, y in disc(4)), WHITE)],
        "box": [Shape(box(30, 30), WHITE, ink, 5), Shape(((-15, -4), (15, -4)), None, ink, 4)],
        "key": [Shape(bow, WHITE, ink, 5), Shape(((-3, 0), (18, 0), (18, 9)), None, ink, 5)],
        "goal": [Shape(box(50, 50), ink)],
        "open": [Shape(box(48, 48), None, ink, 3, True)],
        "closed": [Shape(box(46, 46), WHITE, ink, 7), Shape(tuple((x + 10, y) for x, y in disc(4)), ink)],
        "locked": [Shape(box(53, 53), ink), Shape(box(7, 22, 3), WHITE)],
    }[state or kind]
    if not held:
        return Symbol(Layer.PLACE, tuple(shapes))
    small = (one._replace(points=tuple((x / 2, y / 2) for x, y in one.points), width=one.width / 2) for one in shapes)
    return Symbol(Layer.HERE, (Shape(disc(13), WHITE, INK), *small), at=(20, -20), least=0.55)


def _turned(points: Points, facing: int) -> Points:
    dx, dy = _AHEAD[facing]
    return tuple((dx * ahead - dy * aside, dy * ahead + dx * aside) for ahead, aside in points)


@cache
def _agent(facing: int) -> Symbol:
    outline = _turned(((17, 0), (-13, 13), (-7, 0), (-13, -13), (17, 0)), facing)
    return Symbol(Layer.AGENT, (Shape(outline, INK, WHITE, 1.5),), least=0.5)


@cache
def _turn(facing: int, side: int, colour: str) -> Symbol:
    bend = _turned(((28, 4 * side), (26, 13 * side), (21, 21 * side), (14, 26 * side), (1, 31 * side)), facing)
    shapes = Shape(bend[:-1], None, colour, 4.5), Shape(symbols.head(bend[-2], bend[-1], 15), colour)
    return Symbol(Layer.ARROW, shapes, least=0.5)


_LEGEND = {
    **symbols.COMMON_LEGEND,
    "agent": _agent(0),
    "better to handle this": symbols.target(colour=MAP["better"]),
    **{name: symbols.floor(kind) for name, kind in (("seen", "observed"), ("unseen", "unknown"), ("wall", "wall"))},
    **{kind: _thing(kind) for kind in ("key", "ball", "box")},
    **{f"{state} door": _thing("door", state=state) for state in ("open", "closed", "locked")},
    "goal": _thing("goal", ""),
    **{f"task {state}": symbols.badge(state) for state in ("ready", "achieved")},
}


class MinigridDrawer:
    """Draws a Minigrid episode. The mission is its first task, and the others are added when the agent meets them."""

    goal = 0
    graph: dict[str, Any] | None = None

    def __init__(self, scenes: Sequence[Scene]) -> None:
        known = MinigridKnowledge(scenes[0])
        self._poses = [known.pose]
        for scene in scenes[1:]:
            known.learn(scene)
            self._poses.append(known.pose)
        xs, ys = zip(*map(point_of, each(known.seen)), strict=True)
        left, top = min(xs) - 1, min(ys) - 1  # a target can lie just beyond what was seen
        size = max(xs) + 2 - left, max(ys) + 2 - top
        self.board = Board(*size, (symbols.CELL,) * 2, MAP["unknown"], (left, top, 1), _LEGEND)
        self._corner: Shift = left, top
        self._ready: list[MinigridTask] = []
        self._done: set[str] = set()
        self._numbers = {scenes[0].goal: 0}
        self.tasks: list[dict[str, Any]] = [{"name": printable(scenes[0].goal)}]

    def cell_of(self, observation: Scene) -> int:
        return self._cell(point_of(self._poses[observation.step].cell))

    def move_name(self, move: str | None) -> str:
        return action_named(move) or ("no readable action" if move is None else f"“{printable(move)}”")

    def draw_known(self, sketch: Sketch, known: MinigridMap, step: Step | None) -> None:
        here = sketch.path[-1]
        sketch.flash(_agent(known.pose.facing), here)
        if step is None:
            sketch.keep(symbols.start(), here)
        held = known.held
        in_hand = [(_thing(*held[:3], held=True), here, ""), (NOTE, here, f"holding a {held}")] if held else []
        sketch.show("held", in_hand)
        if not (sketch.is_new("knowledge", known.now) or known.latest.achieved):
            return
        drawing, things = known.drawing(), list[Mark]()
        for point, thing in drawing.cells.items():
            sketch.keep(symbols.floor("wall" if thing == WALL else "observed"), cell := self._cell(point))
            if thing not in (WALL, FLOOR):
                things += [(_thing(*thing[:3]), cell, ""), (NOTE, cell, str(thing))]
        sketch.show("things", things)
        action, ahead = action_named(known.latest.action) or "", self._poses[known.latest.step - 1].front
        self._done |= {task.name for task in self._ready if task.action == action and task.cells >> ahead & 1}
        self._ready = [] if known.latest.achieved else known.now.tasks
        self._draw_tasks(sketch, [*drawing.done, *known.latest.achieved])

    def draw_targets(self, sketch: Sketch, targets: Iterable[Shift]) -> None:
        sketch.show("targets", [(symbols.target(), self._cell(point), "") for point in sorted(targets)])

    def draw_move(self, sketch: Sketch, before: Scene, step: Step) -> None:
        """Draws a turn as a bent arrow, and an action on an object as a frame around the cell ahead."""
        here, pose, kind = sketch.path[-2], self._poses[before.step], step.verdict.kind
        made, better = action_named(step.move), step.sound_moves if kind else []
        ahead = _AHEAD[pose.facing]
        draw_step(sketch, ahead if made == FORWARD else None, kind, [ahead] * (FORWARD in better))
        for action, colour in (*((one, MAP["better"]) for one in better), (made, KINDS[kind] if kind else INK)):
            if action in (LEFT, RIGHT):
                sketch.flash(_turn(pose.facing, 1 if action == RIGHT else -1, colour), here)
            elif action not in (FORWARD, None):
                sketch.flash(symbols.target(64, 64, colour), self._cell(point_of(pose.front)))

    def _draw_tasks(self, sketch: Sketch, done: list[str]) -> None:
        ready: dict[str, list[int]] = {}
        for task in self._ready:
            ready.setdefault(task.name, []).extend(self._cell(point_of(cell)) for cell in each(task.cells))
        for name in (*ready, *done):
            if self._numbers.setdefault(name, len(self.tasks)) == len(self.tasks):
                self.tasks.append({"name": printable(name)})
        badges = []
        for name, number in self._numbers.items():
            if name in ready:
                sketch.set_task(number, "ready", ready[name], "")
                badge = symbols.badge("ready", len(str(number + 1)), (-20, -22), 0.7)
                badges += [(badge, cell, str(number + 1)) for cell in ready[name]]
            elif name in done or name in self._done:
                sketch.set_task(number, "achieved", [], "")
            elif number in sketch.tasks:
                sketch.set_task(number, "waiting", [], "no longer ready")
        sketch.show("tasks", badges)

    def _cell(self, point: Shift) -> int:
        return (point[1] - self._corner[1]) * self.board.columns + point[0] - self._corner[0]
