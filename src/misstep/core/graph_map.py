"""The default map for scenes, which is a graph of places and one-way exits. A target must be reachable in it."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import islice

from misstep.core.protocols import NOWHERE
from misstep.core.scene import ReadyTask, Scene
from misstep.core.scene_knowledge import SceneKnowledge
from misstep.core.verdict import GAIN, INVALID, NEW, PROGRESS


class GraphMap(SceneKnowledge):
    """Implements `Map` for scenes, and caches its answers until the graph or the tasks change.

    A ready task stays a target for long, so the distances to it are kept up to date. The unexplored places change at
    nearly every progress, so they are found by search, until the searches have cost as much as a table of distances
    for each. Keeping those tables from the start took three times as long on a graph of 1,600 places.
    """

    gain_cache = None

    def __init__(self, first: Scene) -> None:
        self._cases: dict[str, int] = {}
        self._several: dict[str, bool] = {}
        self._closer: dict[tuple[str, str], bool] = {}
        self._gaining: dict[tuple[str, bool], dict[str, int]] = {}
        self._targets: dict[str, frozenset[str]] = {}
        self._route: dict[str, str] = {}
        super().__init__(first)
        self.case = self._case_at(first.place)

    def update(self, scene: Scene) -> bool:
        progress = super().update(scene)
        self.case = self._cases.get(scene.place) or self._case_at(scene.place)  # saves a call at most steps
        return progress

    def _changed(self) -> None:
        for answers in (self._cases, self._several, self._closer, self._gaining, self._targets, self._route):
            answers.clear()
        self.ways.searched = 0
        self.ways.keep_distances({task.place for task in self.ready})

    @property
    def targets(self) -> frozenset[str]:
        """The places of the targets. A task that can be done anywhere counts as being at the agent's place."""
        here = self.latest.place
        if here not in self._targets:
            anywhere = any(task.place is None for task in self._aims(here))
            self._targets[here] = frozenset(self._target_places(here)).union([here] if anywhere else [])
        return self._targets[here]

    @property
    def several(self) -> bool:
        here = self.latest.place
        if here not in self._several:
            self._several[here] = _has_two(self._target_places(here))
        return self._several[here]

    def judge(self, scene: Scene) -> int:
        here, case, untried = self.latest.place, self.case, self._is_untried(scene.action)
        mark = 0 if scene.neutral else case
        if untried or scene.place not in self.numbers:
            mark |= PROGRESS | NEW
        elif scene.achieved and self._achieves_anew(scene):
            mark |= PROGRESS
        elif scene.place == here:
            went_through = scene.action in self.legal_moves or (scene.lost and scene.action is not None)
            return mark if scene.neutral or went_through else mark | INVALID
        if (mark & PROGRESS and case != 2) or self.goal in scene.achieved:
            return mark | GAIN
        return mark | GAIN if case and not untried and self._is_closer(here, scene.place) else mark

    def gaining_moves(self, or_progress: bool) -> Mapping[str, int]:
        key = self.latest.place, or_progress
        if key not in self._gaining:
            self._gaining[key] = dict(self._find_gaining_moves(or_progress or self.case != 2))
        return self._gaining[key]

    def frontier_moves(self) -> list[str]:
        here, exits = self.latest.place, self.ways.exits_of(self.latest.place)
        tasks = list(self._aims(here))
        if actions := [task.action for task in tasks if task.action is not None and task.place in (None, here)]:
            return actions
        tables = [self.ways.distances_to(task.place) for task in tasks if task.place not in (None, here)]
        if tables:
            nearest = min(steps[here] for steps in tables)
            return [
                action
                for action, far in exits.items()
                if far is not None and any(steps.get(far) == nearest - 1 for steps in tables)
            ]
        if untried := [action for action, far in exits.items() if far is None]:
            return untried
        if beside := [action for action, far in exits.items() if far in self.unexplored]:
            return beside
        if here not in self._route:
            self._route.update(self.ways.route(here, self.unexplored))
        return [self._route[here]] if here in self._route else []

    def ground(self, start: Hashable, scene: Scene, mark: int) -> int:
        """Counts the useful steps since `start`. An untried exit or a task's action adds one to the way there."""
        begun, here, end = str(start), self.latest.place, scene.place
        if not (mark & PROGRESS and mark & GAIN) or (self.case == 2 and self.goal not in scene.achieved):
            return self._most_gained(begun, end)
        done = [task for task in self.ready if task.name in scene.achieved]
        if self._is_untried(scene.action) or any(task.place == here and task.action is not None for task in done):
            return (self.ways.distance(begun, {here}) or 0) + 1
        if (mark & NEW or any(task.place == end for task in done)) and (steps := self.ways.distance(begun, {end})):
            return steps
        return self._most_gained(begun, here) + 1

    def failure_cause(self) -> str:
        """Names the cause of a failure. It is unclear if tasks and places are both left: the goal may need either."""
        return {2: "not_returned", 3: "not_returned", 4: "unclear"}.get(self.case, "never_found")

    def _case_at(self, place: str) -> int:
        case = self._cases.get(place)
        if case is None:
            task = next(self._aims(place), None) if self.ready else None
            if task and task.name == self.goal:
                case = 2
            elif place in self.unexplored or next(self._unexplored_from(place), None) is not None:
                case = 4 if task else 1
            else:
                case = 3 if task else 0
            self._cases[place] = case
        return case

    def _aims(self, place: str) -> Iterator[ReadyTask]:
        """The ready tasks that can be reached from a place. If the goal is among them, it is the only one given."""
        for wanted in (True, False):
            found = False
            for task in self.ready:
                if (task.name == self.goal) is wanted and (
                    task.place is None or task.place == place or place in self.ways.distances_to(task.place)
                ):
                    found = True
                    yield task
            if found:
                return

    def _target_places(self, place: str) -> Iterator[str]:
        yield from (task.place for task in self._aims(place) if task.place is not None)
        if self._case_at(place) in (1, 4):
            yield from self._unexplored_from(place)

    def _tables_are_cheaper(self) -> bool:
        return self.ways.searched >= len(self.unexplored) * len(self.ways.exits)

    def _unexplored_from(self, place: str) -> Iterator[str]:
        unexplored = self.unexplored
        if self._tables_are_cheaper():
            return (target for target in unexplored if place in self.ways.distances_to(target))
        return islice((found for found, _ in self.ways.reach(place) if found in unexplored), len(unexplored))

    def _is_closer(self, here: str, there: str) -> bool:
        answer = self._closer.get((here, there))
        if answer is None:
            answer = self._closer[here, there] = self._find_if_closer(here, there)
        return answer

    def _find_if_closer(self, here: str, there: str) -> bool:
        ways, exploring = self.ways, self.case in (1, 4)
        places = [task.place for task in self._aims(here) if task.place is not None]
        # After a jump that no known exit makes, `there` may reach places that are no targets.
        if exploring and (self._tables_are_cheaper() or there not in ways.exits_of(here).values()):
            places += self._unexplored_from(here)
        elif exploring and ways.is_closer_to_any(here, there, self.unexplored):
            return True
        return any(there in steps and steps[there] < steps[here] for steps in map(ways.distances_to, places))

    def _find_gaining_moves(self, progress_counts: bool) -> Iterator[tuple[str, int]]:
        here, exits, by_action = self.latest.place, self.ways.exits_of(self.latest.place), self._tasks_here()
        for action in self.legal_moves:
            far = exits.get(action, here)
            names = by_action.get(action, [])
            if far != here:
                names = names + [task.name for task in self.ready if task.action is None and task.place in (None, far)]
            progress = far not in self.numbers or any(name not in self.achieved for name in names)
            if (progress and progress_counts) or (far is not None and self.goal in names):
                yield action, NOWHERE
            elif far is not None and far != here and self._is_closer(here, far):
                yield action, NOWHERE if progress else self.numbers[far]

    def _most_gained(self, start: str, end: str) -> int:
        if start == end:
            return 0
        before, after = dict(self.ways.reach(start)), dict(self.ways.reach(end))
        return max([0, *(before[place] - after[place] for place in self._target_places(start) if place in after)])


def _has_two(places: Iterator[str]) -> bool:
    first = next(places, None)
    return any(place != first for place in places)
