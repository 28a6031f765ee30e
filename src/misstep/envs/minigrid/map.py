"""Minigrid's map for the scorer. A place is the agent's cell, the way it faces and the thing that it holds."""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

from misstep.core.protocols import NOWHERE
from misstep.core.scene import Scene
from misstep.core.verdict import CASE_MASK, GAIN, INVALID, NEW, PROGRESS
from misstep.envs.minigrid.board import Pose, PoseDistances, each, is_closer, most_gained, point_of, sees_any
from misstep.envs.minigrid.knowledge import Effect, MinigridKnowledge
from misstep.envs.minigrid.scenes import (
    DONE,
    DROP,
    FLOOR,
    FORWARD,
    LEFT,
    PICKUP,
    RIGHT,
    TOGGLE,
    WALL,
    Thing,
    action_played,
    place_name,
)
from misstep.envs.minigrid.targets import MinigridTask, Targets, TaskKind, frontier_moves

Point = tuple[int, int]


class Drawing(NamedTuple):
    cells: dict[Point, Thing]
    done: list[str]  # the parts of the mission


class MinigridMap(MinigridKnowledge):
    """Judges a step by its action's predicted effect, so the actions that were not taken are judged in the same way."""

    gain_cache = None

    def __init__(self, first: Scene) -> None:
        super().__init__(first)
        self.numbers = {first.place: 0}
        self._poses: dict[Hashable, Pose] = {first.place: self.pose}
        self._achieved: set[tuple[TaskKind, int]] = set()  # with the origin of the thing that was handled
        self._tried: set[tuple[str | None, int]] = set()  # each action, with the origin of the thing it handled
        self._cleared: list[int] = []  # cells in which a thing was in the way, the latest first
        self._marks: dict[tuple[Pose, str | None], int] = {}
        self._now: Targets | None = None
        self._points: frozenset[Point] | None = None
        self._reached = 0

    @property
    def now(self) -> Targets:
        if self._now is None:
            self._now = Targets(self, self._reached)
            self._reached = self._now.reach
        return self._now

    @property
    def case(self) -> int:
        return self.now.case

    @property
    def targets(self) -> frozenset[Point]:
        """The cells to face, as (x, y). A task that can be done anywhere counts as the agent's own cell."""
        if self.case and not self.now.cells:
            return frozenset([point_of(self.pose.cell)])
        if self._points is None:
            self._points = frozenset(map(point_of, each(self.now.cells)))
        return self._points

    @property
    def several(self) -> bool:
        """Whether there are several targets. Needing a free hand counts as several, since many cells allow a drop."""
        return self.now.cells.bit_count() > 1 or self.now.wants_room

    @property
    def legal_moves(self) -> list[str]:
        """The actions that would change something."""
        pose = self.pose
        moves = [LEFT, RIGHT] if self.effect(FORWARD).pose == pose else [FORWARD, LEFT, RIGHT]
        if self.held or pose.front in self.things:
            moves += [action for action in (PICKUP, DROP, TOGGLE) if self.effect(action).handled]
            moves += [DONE] if self.finished_by(Effect(DONE, pose)) else []
        return moves

    def judge(self, scene: Scene) -> int:
        if scene.goal in scene.achieved:
            return self.case | PROGRESS | GAIN
        mark = self._mark(action_played(scene))
        if scene.view and "default" in scene.view:  # whatever the harness's move gained, the reply was an error
            return self.case | INVALID | mark & (PROGRESS | NEW)
        return mark

    def is_news(self, scene: Scene) -> bool:
        return self.effect(action_played(scene)).handled is not None

    def update(self, scene: Scene) -> bool:
        action = action_played(scene)
        effect = self.effect(action)
        progress = scene.goal in scene.achieved or bool(self._progress(effect))
        if effect.handled:
            self._tried.add((action, effect.handled.origin))
            for task in self._tasks_done(effect, self.now.tasks):
                self._achieved.add((task.kind, effect.handled.origin))
                if task.kind is TaskKind.CLEAR:
                    self._cleared = [*dict.fromkeys([self.pose.front, *self._cleared])]
            self._reached = 0
        if self.learn(scene):
            self._now = self._points = None
            self._marks.clear()
        self.numbers.setdefault(scene.place, len(self.numbers))
        self._poses[scene.place] = self.pose
        return progress

    def gaining_moves(self, or_progress: bool) -> Mapping[str, int]:
        """Gives the moves that would be a gain. Neutral moves are included, since they are not errors."""
        moves = {}
        for action in self.legal_moves:
            mark = self._mark(action)
            if not mark & CASE_MASK or (mark & PROGRESS and (or_progress or mark & GAIN)):
                moves[action] = NOWHERE
            elif mark & GAIN:
                _, pose, handled = self.effect(action)
                place = place_name(pose, handled if action == PICKUP else None if action == DROP else self.held)
                moves[action] = NOWHERE if place == self.latest.place else self.numbers.get(place, NOWHERE)
        return moves

    def frontier_moves(self) -> list[str]:
        return frontier_moves(self, self.now, self.tidy_cells())

    def tidy_cells(self) -> int:
        """Gives the best cells for a drop: those that block nothing, or else those that were not just cleared."""
        cells = self.now.drop_cells
        for cell in self._cleared:
            cells = cells & ~(1 << cell) or cells
        return cells & self.now.out_of_the_way or cells

    def ground(self, start: Hashable, scene: Scene, mark: int) -> int:
        """Gives the actions usefully spent since `start`. Revealing or handling something counts as one more action."""
        begun, ways = self._poses[start], self.now.ways
        effect = Effect(None, self.pose) if scene is self.latest else self.effect(action_played(scene))
        acted = scene is not self.latest and mark & GAIN and (effect.handled or (mark & NEW and self.case != 2))
        if acted or (mark & PROGRESS and self._tasks_done(effect, self.now.aims)):
            return (ways.between(begun, self.pose) or 0) + 1
        return most_gained(ways.faced(begun), ways.faced(effect.pose), self.now.cells)

    def failure_cause(self) -> str:
        """Gives the cause of a failure. It is unclear if no target is left, as when a needed thing was destroyed."""
        return {1: "never_found", 2: "not_returned", 3: "not_returned"}.get(self.case, "unclear")

    def drawing(self) -> Drawing:
        cells = dict.fromkeys(each(self.floor), FLOOR) | dict.fromkeys(each(self.walls), WALL) | self.things
        return Drawing({point_of(cell): thing for cell, thing in cells.items()}, [one.name for one in self.done])

    def _mark(self, action: str | None) -> int:
        if (key := (self.pose, action)) not in self._marks:
            self._marks[key] = self._find_mark(self.effect(action))
        return self._marks[key]

    def _find_mark(self, effect: Effect) -> int:
        case, progress = self.case, self._progress(effect)
        if not (progress or effect.handled) and effect.pose == self.pose:
            return case | INVALID
        if case and ((progress and case != 2) or self._gains(effect)):
            return case | progress | GAIN
        return progress if self._is_prudent(effect) else case | progress

    def _progress(self, effect: Effect) -> int:
        now, (action, pose, handled) = self.now, effect
        if handled is None:
            if pose != self.pose and sees_any(pose, self.view_size, now.clear, now.unseen):
                return PROGRESS | NEW
        elif action == TOGGLE and now.boxes >> pose.front & 1:
            return PROGRESS | NEW
        if self.finished_by(effect):
            return PROGRESS
        if handled is None:
            return 0
        tasks = self._tasks_done(effect, now.tasks)
        kinds = {task.kind for task in tasks} - {TaskKind.INSTRUCTION}
        if any((kind, handled.origin) not in self._achieved for kind in kinds):
            return PROGRESS
        reveals = handled.state == "closed" and sees_any(pose, self.view_size, now.clear | 1 << pose.front, now.unseen)
        return PROGRESS | NEW if reveals else 0

    def _tasks_done(self, effect: Effect, tasks: list[MinigridTask]) -> list[MinigridTask]:
        """Gives the tasks that an action achieves. Opening a box destroys it, so that also clears it out of the way."""
        thing, front = effect.handled, self.pose.front
        smashes = thing is not None and effect.action == TOGGLE and thing.kind == "box" and not self.is_named(thing)
        return [
            task
            for task in tasks
            if task.cells >> front & 1 and (task.action == effect.action or (smashes and task.kind is TaskKind.CLEAR))
        ]

    def _gains(self, effect: Effect) -> bool:
        now, (action, pose, handled) = self.now, effect
        if len(self.finished_by(effect)) == len(self.to_do) > 0:
            return True
        if handled is None:
            ways = now.ways
        elif self._tasks_done(effect, now.aims):
            return True
        elif action == DROP:
            return now.wants_room and not now.cut_off_by_a_drop()
        elif handled.state == "closed":
            ways = PoseDistances(now.passable, now.closed ^ 1 << pose.front)
        else:
            return False
        return any(self._nearer(ways, pose))

    def _nearer(self, ways: PoseDistances, pose: Pose) -> Iterator[bool]:
        now = self.now
        yield is_closer(now.ways.faced(self.pose), ways.faced(pose), now.cells)
        if now.wants_room:
            for cells in (now.drop_cells, self.tidy_cells()):
                yield (ways.to_face(pose, cells) or 0) < (now.ways.to_face(self.pose, cells) or 0)

    def _is_prudent(self, effect: Effect) -> bool:
        """Tells whether a step is neutral, as a first pickup of a useful thing or a first drop of a useless one is."""
        action, _, thing = effect
        if thing is None or self.case == 2 or (action, thing.origin) in self._tried:
            return False
        if action == PICKUP:
            return thing.kind == "key" or self.is_named(thing)
        return action == DROP and not self.needs_held() and not self.now.cut_off_by_a_drop()
