"""The scripted agents, some of which have a deliberate weakness. Like any agent, they see only observations."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Set
from functools import cache

from misstep.agents.protocol import History
from misstep.core.protocols import Map
from misstep.core.scorer import Scorer
from misstep.core.tasks import achievable, needs_met
from misstep.envs.grid.grid import Cell, neighbour
from misstep.envs.grid.knowledge import Knowledge, KnownTask
from misstep.errors import InputError, check_choice

# The planner's search is exponential in the tasks left. With more than this, it goes to the nearest useful task.
_MOST_TASKS_SEARCHED = 10


def frontier_move(knowledge: Map) -> str | None:
    """Returns a move toward the nearest ready task or unvisited place, or any legal move if there is none."""
    return next(iter(knowledge.frontier_moves() or knowledge.legal_moves), None)


def random_move(history: History) -> str | None:
    moves = history.knowledge.legal_moves
    return history.rng.choice(moves) if moves else None


class RandomWalk:
    """Makes a uniformly random legal move."""

    move = staticmethod(random_move)


class Frontier:
    """Heads for a ready task, or else for an unvisited cell. `pick` chooses among tasks if the goal is not ready."""

    def __init__(self, pick: str = "nearest") -> None:
        check_choice("pick", pick, ["nearest", *_PICKS])
        self._pick = _PICKS.get(pick)
        self.needs_grid = self._pick is not None

    def move(self, history: History) -> str | None:
        knowledge = history.knowledge
        if self._pick is None or not knowledge.pending or knowledge.goal in knowledge.pending:
            moves: list[str] = knowledge.frontier_moves()
        else:
            moves = knowledge.moves_toward(self._pick(history))
        return moves[0] if moves else random_move(history)


class Sweep:
    """Visits every cell, and only then turns to the tasks."""

    needs_grid = True

    def move(self, history: History) -> str:
        knowledge: Knowledge = history.knowledge
        return knowledge.moves_toward(knowledge.unobserved or knowledge.next_targets())[0]


def _best(knowledge: Knowledge, worth: Callable[[KnownTask], float]) -> list[Cell]:
    top = max(map(worth, knowledge.pending.values()))
    return [task.cell for task in knowledge.pending.values() if worth(task) == top]


def _random_task(history: History) -> Iterable[Cell]:
    # The random numbers are those of the last step that made progress, so the choice holds until the next one.
    knowledge = history.knowledge
    return [history.rng_at(knowledge.last_progress).choice(list(knowledge.pending.values())).cell]


def _task_nearest_goal(history: History) -> Iterable[Cell]:
    knowledge = history.knowledge
    parents: dict[str, set[str]] = {}
    for task in knowledge.tasks.values():
        parents.setdefault(task.name, set()).update(*task.needs)
        for child in task.unlocks:
            parents.setdefault(child, set()).add(task.name)
    links = {knowledge.goal: 0}
    queue = deque(links)
    while queue:
        child = queue.popleft()
        for parent in parents.get(child, set()) - links.keys():
            links[parent] = links[child] + 1
            queue.append(parent)
    return _best(knowledge, lambda task: -links.get(task.name, len(parents)))


def _unlocks(knowledge: Knowledge, task: KnownTask) -> int:
    return sum(name not in knowledge.achieved for name in task.unlocks)


def _task_unlocking_most(history: History) -> Iterable[Cell]:
    return _best(history.knowledge, lambda task: _unlocks(history.knowledge, task))


def _best_gain_for_distance(history: History) -> Iterable[Cell]:
    """Picks the most value for each step. An unvisited cell is worth 1, and a task 1 plus the tasks that need it."""
    knowledge = history.knowledge
    options: list[tuple[int, Set[Cell]]] = [
        (1 + _unlocks(knowledge, task), {task.cell}) for task in knowledge.pending.values()
    ]
    if knowledge.unobserved:
        options.append((1, knowledge.unobserved))
    return max(options, key=lambda option: option[0] / (knowledge.distance(option[1]) or 1))[1]


_PICKS: dict[str, Callable[[History], Iterable[Cell]]] = {
    "random": _random_task,
    "goal": _task_nearest_goal,
    "unlocks": _task_unlocking_most,
    "gain": _best_gain_for_distance,
}


class Forgetful:
    """Plays as `frontier` on what it saw in its last `k` steps, and breaks ties at random."""

    def __init__(self, k: int = 8) -> None:
        if type(k) is not int or k < 0:
            raise InputError(f"k must be a whole number of steps, 0 or more, not {k!r}.")
        self._k = k

    def move(self, history: History) -> str | None:
        first, *rest = history[-self._k - 1 :]
        knowledge = type(history.knowledge)(first)
        for observation in rest:
            knowledge.update(observation)
        moves: list[str] = knowledge.frontier_moves()
        return history.rng.choice(moves) if moves else random_move(history)


class Noisy:
    """Moves at random with the chance `explore` in case 1, `exploit` in cases 2 and 3, and `mixed` in case 4.

    Otherwise it makes `frontier`'s move, unless that is an error and another move is not.
    """

    def __init__(self, explore: float = 0.0, exploit: float = 0.0, mixed: float | None = None) -> None:
        for name, chance in (("explore", explore), ("exploit", exploit), ("mixed", 0 if mixed is None else mixed)):
            if type(chance) is bool or not isinstance(chance, int | float) or not 0 <= chance <= 1:
                raise InputError(f"{name} must be a chance from 0 to 1, not {chance!r}.")
        self._chances = {1: explore, 2: exploit, 3: exploit, 4: (explore + exploit) / 2 if mixed is None else mixed}
        self._scorer: Scorer | None = None

    def move(self, history: History) -> str | None:
        scorer = self._scorer = self._scorer or Scorer(type(history.knowledge)(history[0]))
        scorer.follow(history[len(scorer.marks) + 1 :])
        rng = history.rng
        if rng.random() < self._chances.get(scorer.known.case, 1):
            return random_move(history)
        move, sound = frontier_move(history.knowledge), scorer.sound_moves()
        return move if move in sound or not sound else rng.choice(sound)


class Planner:
    """Plays as `frontier` until the tasks found are enough to reach the goal, and then takes a shortest route."""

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
