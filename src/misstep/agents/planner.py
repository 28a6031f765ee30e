"""An agent that plans the shortest finish as soon as one is known."""

import heapq
from functools import cache

from misstep.agents.protocol import History
from misstep.core.tasks import achievable, needs_met
from misstep.envs.grid.grid import Cell, neighbour
from misstep.envs.grid.knowledge import Knowledge, KnownTask

# The search is exponential in the tasks left. Past this many, it takes the nearest useful one.
_MOST_TASKS_SEARCHED = 10


class Planner:
    """Plays as `frontier` until the tasks found are enough to reach the goal."""

    needs_grid = True

    def __init__(self) -> None:
        self._targets: list[Cell] = []
        self._holds_for: tuple[int, Cell] | None = None

    def move(self, history: History) -> str:
        knowledge: Knowledge = history.knowledge
        if self._holds_for != (knowledge.last_progress, knowledge.position):
            self._targets = _plan(knowledge)
        move = knowledge.moves_toward(self._targets or knowledge.next_targets())[0]
        self._holds_for = knowledge.last_progress, neighbour(knowledge.position, move)
        return move


def _plan(knowledge: Knowledge) -> list[Cell]:
    if not knowledge.pending or knowledge.goal not in knowledge.tasks:
        return []
    useful = _useful_tasks(knowledge)
    if len(useful) > _MOST_TASKS_SEARCHED:
        return [task.cell for task in useful if task.name in knowledge.pending]
    return _first_stop(knowledge, useful)


def _useful_tasks(knowledge: Knowledge) -> list[KnownTask]:
    """Returns the unachieved tasks that lie on any known way to the goal."""
    possible = achievable({name: task.needs for name, task in knowledge.tasks.items()}, knowledge.achieved)
    names = [knowledge.goal] if knowledge.goal in possible else []
    for name in names:
        for group in knowledge.tasks[name].needs:
            if possible.issuperset(group):
                names += [parent for parent in group if parent not in names and parent not in knowledge.achieved]
    return [knowledge.tasks[name] for name in names]


def _first_stop(knowledge: Knowledge, tasks: list[KnownTask]) -> list[Cell]:
    """Finds the first task of a shortest route to the goal, by Dijkstra's search over (place, tasks done)."""

    @cache
    def distance(start: Cell, end: Cell) -> int:
        return knowledge.chart.distance(start, [end]) or 0

    queue: list[tuple[int, tuple[str, ...], Cell]] = [(0, (), knowledge.position)]
    seen = set()
    while queue:
        length, route, place = heapq.heappop(queue)
        if knowledge.goal in route:
            return [knowledge.tasks[route[0]].cell]
        if (state := (place, frozenset(route))) not in seen:
            seen.add(state)
            done = {*knowledge.achieved, *route}
            for task in tasks:
                if task.name not in done and needs_met(task.needs, done):
                    heapq.heappush(queue, (length + distance(place, task.cell), (*route, task.name), task.cell))
    return []
